package ingest

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"shoal/schemas"
	"shoal/segmenter"
	"shoal/segmenter/rule"
)

// SegmentsFile is a segments file that has been read. Its rules are not checked yet.
type SegmentsFile struct {
	Definitions []schemas.Definition

	name, text string
	places     yamlPlaces
	rules      map[string]*yaml.Node
	written    int // the definitions' bytes, which aliases can make more than the file's
}

// lineEnds does what YAML does, so that its lines are those of the text.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// The library holds a whole document, at 200 bytes a node, before any of it can be checked.
// So a file with more indicators than this has its start checked first.
const firstProbe = 1 << 17

// ReadSegments reads a segments file. name is for messages.
func ReadSegments(name string, text []byte) (*SegmentsFile, error) {
	return readSegments(name, text, firstProbe)
}

func readSegments(name string, text []byte, indicators int) (*SegmentsFile, error) {
	f := &SegmentsFile{name: name, text: lineEnds.Replace(strings.TrimPrefix(string(text), byteOrderMark))}
	if !utf8.ValidString(f.text) {
		return nil, f.errorAt(strings.IndexRune(f.text, utf8.RuneError), schemas.ErrNotUTF8.Error())
	}
	f.places = placesOf(f.text)
	for start := range yamlStarts(f.text, indicators) {
		if err := f.probe(start); err != nil {
			return nil, err
		}
	}
	if _, err := f.read(f.text); err != nil {
		return nil, err
	}
	return f, nil
}

// probe returns a mistake in a start of the file, if it is too far from the cut to come of that.
func (f *SegmentsFile) probe(start string) error {
	const moreThanASegment = 16 // nodes
	document, err := f.read(start)
	if mistake, ok := errors.AsType[*rule.Error](err); ok && document != nil && f.nodesAfter(document, mistake.Offset, moreThanASegment) == moreThanASegment {
		return err
	}
	return nil
}

// nodesAfter counts, up to some number, the nodes within one that start after an offset.
func (f *SegmentsFile) nodesAfter(node *yaml.Node, offset, most int) (count int) {
	for _, child := range slices.Backward(node.Content) {
		if count == most {
			break
		}
		if count += f.nodesAfter(child, offset, most-count); count < most && f.offset(child) > offset {
			count++
		}
	}
	return count
}

// read takes the definitions from the file's text, or from a start of it. A mistake in valid YAML comes with its document.
func (f *SegmentsFile) read(text string) (*yaml.Node, error) {
	f.Definitions, f.rules, f.written = nil, map[string]*yaml.Node{}, 0
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for documents := 0; ; documents++ {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && documents == 0:
			return nil, schemas.Invalid.Errorf(`%s: the file is empty; it should start with "segments:"`, f.name)
		case errors.Is(err, io.EOF):
			return nil, nil
		case err != nil:
			return nil, f.syntaxError(err)
		}
		if root := document.Content[0]; root.Tag != "!!null" || documents == 0 {
			if err := f.eachKey(root, []string{"segments"}, f.readList); err != nil {
				return &document, err
			}
		}
	}
}

var yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// syntaxError adds the likely cause to the library's message, which knows a line, more or less, and no column.
func (f *SegmentsFile) syntaxError(err error) error {
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // zero if none is given
	near := "\n" + f.text[f.places.offset(line-1, 1):f.places.offset(line+2, 1)]
	hint := `a rule that holds ": " or " #" goes on a line of its own, after "rule: |"`
	switch {
	case strings.Contains(strings.ReplaceAll(near, " ", ""), "\n\t"):
		hint = "indent with spaces, not tabs"
	case strings.Contains(near, "\n```"):
		hint = "remove the ``` lines"
	case strings.Contains(near, "\u00a0"):
		hint = "there is a no-break space near it, which YAML does not take for a space"
	}
	message := fmt.Sprintf("not valid YAML: %s; %s", parts[2], hint)
	if line == 0 {
		return schemas.Invalid.Errorf("%s: %s", f.name, message)
	}
	return f.errorAt(f.places.offset(line, 1), message)
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (f *SegmentsFile) eachKey(node *yaml.Node, keys []string, visit func(key string, value *yaml.Node) error) error {
	if node = resolved(node); node.Kind != yaml.MappingNode {
		return f.errorAt(f.offset(node), "expected the keys "+strings.Join(keys, ", "))
	}
	left := map[string]bool{}
	for _, key := range keys {
		left[key] = true
	}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		switch unused, known := left[key.Value]; {
		case !known:
			return f.errorAt(f.offset(key), fmt.Sprintf("unknown key %.40q%s", key.Value, rule.Suggest(key.Value, keys)))
		case !unused:
			return f.errorAt(f.offset(key), fmt.Sprintf("%s is given twice", key.Value))
		}
		left[key.Value] = false
		if err := visit(key.Value, resolved(node.Content[i+1])); err != nil {
			return err
		}
	}
	return nil
}

func (f *SegmentsFile) readList(_ string, list *yaml.Node) error {
	if list.Kind != yaml.SequenceNode && list.Tag != "!!null" {
		return f.errorAt(f.offset(list), `expected a list of segments, each starting with "- id:"`)
	}
	for _, item := range list.Content {
		var d schemas.Definition
		nodes := map[string]*yaml.Node{"id": item}
		fields := map[string]any{"id": &d.ID, "name": &d.Name, "iab": &d.IAB, "hidden": &d.Hidden, "rule": &d.Rule}
		err := f.eachKey(item, []string{"id", "name", "iab", "hidden", "rule"}, func(key string, value *yaml.Node) error {
			if err := f.checkWhole(key, value); err != nil {
				return err
			}
			if nodes[key] = value; value.Decode(fields[key]) == nil {
				return nil
			}
			if key == "hidden" {
				return f.errorAt(f.offset(value), "hidden is true or false")
			}
			return f.errorAt(f.offset(value), key+" must be text")
		})
		f.written += len(d.Name) + len(d.IAB) + len(d.Rule)
		switch badID := segmenter.CheckID(d.ID); {
		case err != nil:
			return err
		case f.written > schemas.MaxRequestBytes:
			return f.errorAt(f.offset(item), "the file is larger than 16 MiB with its aliases written out: make a repeated rule a segment, and name that")
		case badID != nil:
			return f.errorAt(f.offset(nodes["id"]), badID.Error())
		case f.rules[d.ID] != nil:
			return f.errorAt(f.offset(nodes["id"]), fmt.Sprintf("segment %s is defined twice", d.ID))
		case strings.TrimSpace(d.Rule) == "":
			return f.errorAt(f.offset(item), fmt.Sprintf("segment %s has no rule", d.ID))
		}
		d.Rule = strings.TrimSpace(d.Rule)
		f.Definitions, f.rules[d.ID] = append(f.Definitions, d), nodes["rule"]
	}
	return nil
}

// checkWhole refuses a rule whose start or end YAML has taken for its own, leaving another valid rule.
func (f *SegmentsFile) checkWhole(key string, value *yaml.Node) error {
	if key != "rule" {
		return nil
	}
	if at := f.offset(value); strings.HasPrefix(f.text[at:], "!") {
		return f.errorAt(at, `YAML takes "!" for a tag: write "not"`)
	}
	if at, comment := f.commentAfter(value); strings.TrimSpace(comment) != "" {
		if _, err := rule.Parse(value.Value+" "+comment, schemas.Never); err == nil {
			return f.errorAt(at, `YAML drops what follows " #", and that reads as more of the rule: `+
				`put a rule that holds " #" after "rule: |", or a comment on a line of its own`)
		}
	}
	return nil
}

// commentAfter returns the comment that ends an unquoted value, and the offset of its "#".
func (f *SegmentsFile) commentAfter(value *yaml.Node) (at int, comment string) {
	if value.Kind != yaml.ScalarNode || value.Style != 0 {
		return 0, ""
	}
	rest := strings.TrimLeft(f.text[f.offsetIn(value, value.Value, len(value.Value)):], " \t")
	if !strings.HasPrefix(rest, "#") {
		return 0, ""
	}
	comment, _, _ = strings.Cut(rest[1:], "\n")
	return len(f.text) - len(rest), comment
}

// Locate turns an error in one of the file's rules into one that points into the file.
func (f *SegmentsFile) Locate(err error) error {
	var inSegment *segmenter.SegmentError
	var inRule *rule.Error
	if !errors.As(err, &inSegment) || !errors.As(err, &inRule) || f.rules[inSegment.ID] == nil {
		return err
	}
	node, message := f.rules[inSegment.ID], inRule.Message
	if _, comment := f.commentAfter(node); strings.ContainsAny(comment, `")`) {
		message += `; YAML drops what follows " #", unless the rule is on a line of its own, after "rule: |"`
	}
	return f.errorAt(f.offsetIn(node, inRule.Text, inRule.Offset), message)
}

// offsetIn returns where an offset of a node's value is in the file. Folding and indenting
// change only white space, so it counts the other characters.
func (f *SegmentsFile) offsetIn(node *yaml.Node, value string, offset int) int {
	at := f.offset(node)
	if node.Anchor != "" {
		at = len(f.text) - len(strings.TrimLeft(strings.TrimPrefix(f.text[at:], "&"+node.Anchor), " \t\n"))
	}
	if node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		at += strings.IndexByte(f.text[at:], '\n') + 1
	} else if node.Style != 0 {
		at = min(at+1, len(f.text))
	}
	left := utf8.RuneCountInString(strings.Join(strings.Fields(value[:offset]), ""))
	for at < len(f.text) && (left > 0 || offset < len(value)) {
		r, size := firstCharacter(f.text[at:], node.Style)
		if !unicode.IsSpace(r) {
			if left--; left < 0 {
				break
			}
		}
		at += size
	}
	return at
}

// firstCharacter decodes the start of YAML text, which may be an escape.
func firstCharacter(text string, style yaml.Style) (r rune, size int) {
	switch {
	case style == yaml.SingleQuotedStyle && strings.HasPrefix(text, "''"):
		return '\'', 2
	case style == yaml.DoubleQuotedStyle && text[0] == '\\':
		if r, _, rest, err := strconv.UnquoteChar(text, '"'); err == nil {
			return r, len(text) - len(rest)
		}
		r, size = utf8.DecodeRuneInString(text[1:]) // such as an escaped space or line break
		return r, size + 1
	}
	return utf8.DecodeRuneInString(text)
}

func (f *SegmentsFile) offset(node *yaml.Node) int { return f.places.offset(node.Line, node.Column) }

func (f *SegmentsFile) errorAt(offset int, message string) error {
	return schemas.Invalid.Errorf("%s:%w", f.name, &rule.Error{Text: f.text, Offset: offset, Message: message})
}
