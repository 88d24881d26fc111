package schemas

// Definition is a segment as its author writes it.
type Definition struct {
	ID     string `json:"id"`
	Name   string `json:"name,omitempty"`
	IAB    string `json:"iab,omitempty"`
	Hidden bool   `json:"hidden,omitempty"`
	Rule   string `json:"rule"`
}

// Segment is a definition as the catalog keeps it.
type Segment struct {
	Definition
	Applied bool `json:"applied,omitempty"` // it came from a file, so pruning may delete it

	// The segmenter sets the rest.
	Revision    Revision `json:"revision"`
	Fingerprint uint64   `json:"fingerprint"`       // of all that its members depend on
	Default     bool     `json:"default,omitempty"` // it holds for a known user with no matching event
	Uses        []string `json:"uses,omitempty"`    // the segments that its rule names
}
