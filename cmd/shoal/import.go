package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"shoal/pipeline/ingest"
	"shoal/schemas"
)

func (a *app) importCommand() *cobra.Command {
	var flags ingest.Flags
	var mapping []string
	var rejects string
	command := &cobra.Command{
		Use:   "import FILE...",
		Short: "Load events from JSON, CSV, Parquet or an access log",
		Long: `Load events from JSON, CSV, Parquet, or an Apache or nginx access log, plain or under gzip
or zstd. "-" is standard input. It returns once they are durable and visible. Importing a file
twice changes nothing.

In CSV and Parquet, a column that is no key of an event becomes a property. A row that is bad
or ambiguous is reported with its line and reason, the good rows are kept, and the exit status is 3.`,
		Example: `  shoal import events.jsonl.gz --rejects bad.jsonl
  shoal import visits.csv --map user=panelist_id,time=timestamp
  shoal import orders.csv --timezone Europe/Berlin --date-order dmy
  shoal import access.log access.log.*.gz --host www.shop.example
  shoal import 2019.csv --columns user,time,url --now 2019-04-10T00:00:00Z`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, files []string) (err error) {
			flags.Map, err = ingest.ParseMap(mapping)
			if err = cmp.Or(err, flags.Check()); err != nil {
				return usageError{err}
			}
			query := url.Values{
				"map": mapping, "columns": flags.Columns, "host": {flags.Host},
				"timezone": {flags.Timezone}, "date_order": {flags.DateOrder}, "decimal": {flags.Decimal},
			}
			uploads := make([]upload, len(files))
			for i, name := range files {
				uploads[i] = upload{path: "/v1/import", query: query, name: name, rejects: numbered(rejects, i+1)}
				if err := cmp.Or(checkFiles(name), checkRejects(uploads[i].rejects, files...)); err != nil {
					return err
				}
			}
			return a.withClient(cmd.Context(), needAll.preloading(theProgram), func(c *client) error { return a.importFiles(cmd.Context(), c, uploads) })
		},
	}
	command.Flags().StringSliceVar(&mapping, "map", nil, "take an event's key from a column, as `key=column` pairs")
	command.Flags().StringSliceVar(&flags.Columns, "columns", nil, "the column `names` of a CSV file that has no header")
	command.Flags().StringVar(&flags.Timezone, "timezone", "", "the `zone` of times that name none, such as UTC, Europe/Berlin or +03:00")
	command.Flags().StringVar(&flags.DateOrder, "date-order", "", "the `order` of dates such as 03/04/2026: dmy, mdy or ymd")
	command.Flags().StringVar(&flags.Decimal, "decimal", "", "the decimal `mark` of amounts such as 1,234 in CSV: point or comma")
	command.Flags().StringVar(&flags.Host, "host", "", "the `site` of an access log, or of URLs that are only a path")
	rejectsFlag(command, &rejects)
	return command
}

// numbered turns bad.csv into bad-2.csv for the second input, whose format or header may be another.
func numbered(name string, input int) string {
	if name == "" || input == 1 {
		return name
	}
	extension := filepath.Ext(name)
	return fmt.Sprintf("%s-%d%s", strings.TrimSuffix(name, extension), input, extension)
}

func checkFiles(files ...string) error {
	for _, name := range files {
		if info, err := os.Stat(name); err != nil && name != "-" {
			return fmt.Errorf("%s: %w", name, errors.Unwrap(err))
		} else if err == nil && info.IsDir() {
			return fmt.Errorf("%s is a folder: name the files in it", name)
		}
	}
	return nil
}

func (a *app) importFiles(ctx context.Context, c *client, uploads []upload) error {
	var total schemas.Receipt
	var failures []error
	for _, u := range uploads {
		receipt, err := a.uploadFile(ctx, c, u)
		if total.Add(receipt); err != nil {
			failures = append(failures, err)
			if problem, ok := errors.AsType[*apiError](err); !ok || problem.Status != http.StatusBadRequest {
				break // only a fault of one file leaves hope for the next
			}
		}
	}
	if total.Accepted == 0 && total.SkippedBy[schemas.SkippedTooOld] > 0 {
		a.say("Every event is older than the retention, so none was kept. To study old logs, start a new store with its clock pinned:\n"+
			"  give its first command --now %s, the time of the newest event.", total.NewestTooOld)
	}
	if total.Accepted+total.Skipped > 0 || len(failures) == 0 {
		if err := a.showReceipt(total, "event"); err != nil {
			return err
		}
	}
	return outcome(total, errors.Join(failures...))
}

func outcome(receipt schemas.Receipt, err error) error {
	if err == nil && receipt.RejectedCount > 0 {
		return errRejected
	}
	return err
}

// withFile opens a file, or standard input for "-". The size is -1 if it is not known.
func (a *app) withFile(name string, use func(file io.Reader, size int64) error) error {
	if name == "-" {
		return use(a.stdin, -1)
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil {
		err = use(struct{ io.Reader }{file}, cmp.Or(info.Size(), -1)) // hiding Close from the HTTP client
	}
	return cmp.Or(err, file.Close())
}

var skipReasons = map[string]string{
	schemas.SkippedTooOld: "older than the retention", schemas.SkippedBot: "from crawlers", schemas.SkippedNoConsent: "with no consent",
	schemas.SkippedErased: "of erased users", schemas.SkippedAsset: "for images, scripts and other assets", schemas.SkippedNoPage: "that ask for no page",
}

func (a *app) showReceipt(receipt schemas.Receipt, noun string) error {
	return a.show(receipt, func(t table) {
		text := "Imported " + counted(receipt.Accepted, noun)
		for _, reason := range slices.Sorted(maps.Keys(receipt.SkippedBy)) {
			text += fmt.Sprintf("; skipped %s %s", humanize.Comma(int64(receipt.SkippedBy[reason])), cmp.Or(skipReasons[reason], reason))
		}
		if receipt.RejectedCount > 0 {
			text += "; rejected " + counted(receipt.RejectedCount, "row")
		}
		t.line("%s.", text)
	})
}
