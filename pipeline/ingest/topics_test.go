package ingest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"shoal/schemas"
)

func TestTopicsAsPeopleSaveThem(t *testing.T) {
	const rows = "carp.example,\"rods, reels\"\ncarp.example,fishing\nпример.рф,\n"
	for _, file := range []string{
		"site,topic\n" + rows, rows, rows + rows, compressed(t, "gzip", byteOrderMark+rows), strings.ReplaceAll("site,topic\n"+rows, "\n", "\r"),
		"carp.example;rods, reels\ncarp.example;fishing\nпример.рф;\n",
		"Our sites\n\nCategory\tRank\tDomain\n fishing \t1\thttps://WWW.Carp.example/\nrods, reels\t2\t*.carp.example\n\t3\txn--e1afmkfd.xn--p1ai\n",
	} {
		topics, receipt, err := ReadTopics(strings.NewReader(file), nil)
		require.NoError(t, err)
		require.Empty(t, receipt.Rejected)
		require.Equal(t, schemas.Topics{"carp.example": {"fishing", "rods, reels"}, "пример.рф": nil}, topics.Map(), "%q", file)
	}
}

func TestBadTopics(t *testing.T) {
	topics, receipt, err := ReadTopics(strings.NewReader("site,topic\na.example/sport,x\nnot a site,x\na.example,x,y\na.example\nb.example,x\n"), nil)
	require.NoError(t, err)
	require.Equal(t, schemas.Topics{"b.example": {"x"}}, topics.Map())
	require.Equal(t, []int{2, 3, 4, 5}, outcome{Receipt: receipt}.rejectedLines())

	// Half a file would take topics from the sites in the other half.
	packed := compressed(t, "gzip", "site,topic\na.example,x\n")
	for file, reason := range map[string]string{"": "expected the header", "name,kind\n": "expected the header", packed[:len(packed)-4]: "cut short"} {
		_, _, err := ReadTopics(strings.NewReader(file), nil)
		require.ErrorContains(t, err, reason)
	}
}

func TestDomainLists(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "lists [1]")
	for name, text := range map[string]string{
		"fishing/domains":           byteOrderMark + "# Anglers\r\nwww.carp.example\r\n\r\nnot \"a\" site\r\n203.0.113.7 # a forum",
		"fishing/urls":              "other.example/rods\n",
		"empty/domains":             "",
		"hobby/rods, reels/domains": "carp.example\na.example/path\n",
		"press/domains.gz":          compressed(t, "gzip", "news.example\n"),
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	lists, err := FindDomainLists(folder)
	require.NoError(t, err)
	var table bytes.Buffer
	require.NoError(t, lists.WriteCSV(&table))
	topics, receipt, err := ReadTopics(&table, nil)
	require.NoError(t, err)
	require.Equal(t, schemas.Topics{"carp.example": {"fishing", "rods, reels"}, "203.0.113.7": {"fishing"}, "news.example": {"press"}}, topics.Map())
	var places []string
	for _, rejection := range receipt.Rejected {
		file, line := lists.Locate(rejection.Line)
		places = append(places, fmt.Sprintf("%s:%d", strings.TrimPrefix(file, folder), line))
	}
	require.Equal(t, []string{"/fishing/domains:4", "/hobby/rods, reels/domains:2"}, places)

	_, err = FindDomainLists(t.TempDir())
	require.ErrorContains(t, err, "has no list of sites")
}

func TestReadTable(t *testing.T) {
	var rows [][]string
	isHeader := func(names []string) bool { return names[0] == "workerid" }
	receipt, err := ReadTable(strings.NewReader("Votes\nWorker ID;Label\na;x\nb\nc;x;y\nd;x;\n"), isHeader, func(cells []string) error {
		rows = append(rows, cells)
		return nil
	})
	require.NoError(t, err)
	require.Equal(t, [][]string{{"a", "x"}, {"b", ""}, {"d", "x"}}, rows)
	require.Equal(t, []int{5}, outcome{Receipt: receipt}.rejectedLines())
	_, err = ReadTable(strings.NewReader("\na,b\n"), isHeader, nil)
	require.ErrorIs(t, err, ErrNoHeader)
}

func FuzzReadTopics(f *testing.F) {
	f.Add("site,topic\n*.a.example,\"x\ny\"\n")
	f.Add("a.example;x\rb.example;")
	f.Fuzz(func(t *testing.T, file string) {
		topics, receipt, err := ReadTopics(strings.NewReader(file), nil)
		require.True(t, err == nil || schemas.IsRefusal(err), err)
		require.LessOrEqual(t, topics.Len(), receipt.Accepted)
	})
}
