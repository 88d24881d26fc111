package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"shoal/pipeline/ingest"
	"shoal/schemas"
)

// upload is a file of rows on its way to the API.
type upload struct {
	path    string
	query   url.Values
	name    string
	rejects string // the file for its rejected rows, if they are wanted
	// locate returns where a line came from, if that is not the named file.
	locate func(line int) (string, int)
}

func rejectsFlag(command *cobra.Command, name *string) {
	command.Flags().StringVar(name, "rejects", "", "write the rejected rows to this `file`, to mend and import again, and the reasons to FILE.reasons")
}

// checkRejects keeps the rejected rows from being written over the input.
func checkRejects(rejects string, inputs ...string) error {
	if rejects == "-" {
		return usageError{errors.New("--rejects takes the name of a file")}
	}
	existing, err := os.Stat(rejects)
	if err != nil {
		return nil
	}
	for _, name := range inputs {
		if input, err := os.Stat(name); err == nil && os.SameFile(existing, input) {
			return usageError{fmt.Errorf("--rejects would overwrite %s, which is being imported: give it another name", name)}
		}
	}
	return nil
}

func (u upload) describe(rejection schemas.Rejection) string {
	name, line := u.name, rejection.Line
	if u.locate != nil {
		name, line = u.locate(line)
	}
	return printable(fmt.Sprintf("%s:%d: %s", name, line, rejection.Reason))
}

var sizeChecks = map[string]func(io.Reader, int64) (io.Reader, error){"/v1/import": ingest.SizedEvents, "/v1/topics": ingest.SizedTable}

func (a *app) uploadFile(ctx context.Context, c *client, u upload) (receipt schemas.Receipt, err error) {
	err = a.withFile(u.name, func(file io.Reader, size int64) (err error) {
		// The server is not told the size, as a file may grow, and so would read up to the limit first.
		if sized := sizeChecks[u.path]; sized != nil {
			if file, err = sized(file, size); err != nil {
				return fmt.Errorf("%s: %w", u.name, err)
			}
		}
		receipt, err = a.upload(ctx, c, u, file, size)
		return err
	})
	return receipt, err
}

// upload sends the rows, and lists those that were rejected.
func (a *app) upload(ctx context.Context, c *client, u upload, rows io.Reader, size int64) (receipt schemas.Receipt, err error) {
	bar := a.bar(size, u.name, progressbar.OptionShowBytes(true), progressbar.OptionSetRenderBlankState(true))
	if bar != nil {
		rows = io.TeeReader(rows, bar)
	}
	if u.rejects == "" {
		receipt, err = call[schemas.Receipt](ctx, c, http.MethodPost, u.path, u.query, rows)
	} else {
		receipt, err = u.sendForRejects(ctx, c, rows)
	}
	if bar != nil {
		_ = bar.Finish() // only decoration
	}
	if problem, ok := errors.AsType[*apiError](err); ok && problem.Receipt != nil {
		receipt = *problem.Receipt
	}
	a.listFaults(u, receipt)
	if err != nil {
		err = fmt.Errorf("%s: %w", u.name, err)
	}
	return receipt, err
}

func (a *app) listFaults(u upload, receipt schemas.Receipt) {
	listed, hint := receipt.Rejected, "; --rejects FILE writes them all"
	if u.rejects != "" {
		const fewListed = 10
		listed, hint = listed[:min(len(listed), fewListed)], ""
	}
	for _, rejection := range listed {
		a.say("%s", u.describe(rejection))
	}
	if unlisted := receipt.RejectedCount - len(listed); unlisted > 0 {
		a.say("%s: and %s rejected%s", printable(u.name), counted(unlisted, "more row"), hint)
	}
	for _, warning := range receipt.Warnings {
		a.say("%s:%d: warning: column %s: %s", printable(u.name), warning.Line, printable(warning.Column), printable(warning.Reason))
	}
	if _, err := os.Stat(u.rejects); err == nil && receipt.RejectedCount > 0 {
		a.say("%s: the rejected rows are in %s, and the reasons in %[2]s%s", printable(u.name), printable(u.rejects), reasonsExtension)
	}
}

const reasonsExtension = ".reasons"

// sendForRejects makes its two files first, so that a bad name is found before the import.
func (u upload) sendForRejects(ctx context.Context, c *client, body io.Reader) (receipt schemas.Receipt, err error) {
	query := maps.Clone(u.query)
	query.Set("rejects", "true")
	err = withOutput(u.rejects, func(rows io.Writer) error {
		return withOutput(u.rejects+reasonsExtension, func(reasons io.Writer) error {
			return piped(func(answer io.Writer) error {
				return c.stream(ctx, http.MethodPost, u.path, query, body, answer)
			}, func(answer io.Reader) error {
				var first schemas.Problem // or only its receipt
				decoder := json.NewDecoder(answer)
				if err := decoder.Decode(&first); err != nil {
					return err
				}
				receipt = *cmp.Or(first.Receipt, &receipt)
				err := ingest.CopyRejects(io.MultiReader(decoder.Buffered(), answer), rows, func(rejection schemas.Rejection) {
					_, _ = fmt.Fprintln(reasons, u.describe(rejection)) // flushing reports a failure
				})
				if err == nil && first.Status != 0 {
					err = &apiError{Problem: first}
				}
				return err
			})
		})
	})
	return receipt, err
}

// piped gives read what write writes. A failure of write is what read then meets, and is the one returned.
func piped(write func(io.Writer) error, read func(io.Reader) error) error {
	out, in := io.Pipe()
	var writing errgroup.Group
	writing.Go(func() error {
		err := write(in)
		in.CloseWithError(err)
		return err
	})
	err := read(struct{ io.Reader }{out}) // hiding Close from the HTTP client
	out.CloseWithError(nil)
	if failure := writing.Wait(); failure != nil && !errors.Is(failure, io.ErrClosedPipe) {
		return failure
	}
	return err
}

// withOutput writes a file that only its owner can read, and leaves none if it is empty.
func withOutput(name string, write func(io.Writer) error) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	err = errors.Join(write(out), out.Flush(), file.Close())
	if info, failure := os.Lstat(name); failure == nil && info.Mode().IsRegular() && info.Size() == 0 {
		err = errors.Join(err, os.Remove(name))
	}
	return err
}
