package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"shoal/pipeline"
	"shoal/pipeline/ingest"
	"shoal/schemas"
)

// An edit finishes any earlier backfill with its own, so that one need not come first.
var needEditor = need{roles: pipeline.Roles{pipeline.Segmenter, pipeline.Audience}, leaveBackfill: true}

func (a *app) applyCommand() *cobra.Command {
	var prune, dryRun, noWait, exact bool
	command := &cobra.Command{
		Use:   "apply FILE",
		Short: "Add and change segments from a YAML file",
		Long: `Add and change segments. It returns once past events count toward them; until then,
readers get each segment as it was. A file with an error changes nothing.

  segments:
    - id: anglers
      name: Avid anglers
      rule: days(topic = "fishing" or title has "angling", 30d) >= 3
    - id: tver-anglers
      rule: anglers and last(city, *, 90d) = "Tver"`,
		Example: `  shoal apply segments.yaml
  shoal apply segments.yaml --prune --dry-run`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkFiles(args[0]); err != nil {
				return err
			}
			query := flagValues(map[string]bool{"prune": prune, "dry_run": dryRun, "wait": !noWait, "exact": exact})
			query.Set("name", args[0])
			return a.withClient(cmd.Context(), needEditor.preloading(theTopics), func(c *client) error {
				var applied schemas.Applied
				err := a.withFile(args[0], func(file io.Reader, _ int64) (err error) {
					defer a.watch(cmd.Context(), c)()
					applied, err = call[schemas.Applied](cmd.Context(), c, http.MethodPost, "/v1/apply", query, file)
					return err
				})
				if err != nil {
					return err
				}
				return a.show(applied, func(t table) { drawChanges(t, applied.Changes, dryRun) })
			})
		},
	}
	command.Flags().BoolVar(&prune, "prune", false, "also delete the segments that an earlier apply made and the file lacks")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show the changes and the sizes they would give, and change nothing")
	command.Flags().BoolVar(&noWait, "no-wait", false, "return before the backfill is done")
	exactFlag(command, &exact)
	return command
}

func drawChanges(t table, changes []schemas.Change, dryRun bool) {
	counts := map[string]int{}
	if dryRun {
		t.row("SEGMENT", "ACTION", "USERS NOW", "USERS AFTER")
	}
	for _, change := range changes {
		if counts[change.Action]++; dryRun {
			t.row(change.ID, change.Action, sizeText(change.Before), sizeText(change.After))
		} else if change.Action != schemas.Unchanged {
			t.row(change.Action, change.ID)
		}
	}
	summary := fmt.Sprintf("%d added, %d changed, %d deleted, %d unchanged.", counts[schemas.Added], counts[schemas.Changed], counts[schemas.Deleted], counts[schemas.Unchanged])
	if dryRun {
		summary += " This was a dry run: nothing is stored."
	}
	t.row(summary)
}

func (a *app) topicsCommand() *cobra.Command {
	var replace, noWait bool
	var rejects string
	load := &cobra.Command{
		Use:   "import FILE|FOLDER",
		Short: "Load site,topic rows, or a folder of domain lists",
		Long: `Load site,topic rows, or a folder in which each TOPIC/domains lists sites, as the UT1 lists do.
A site's rows replace the topics that it had, and reach its subdomains; a row with an empty
topic leaves the site none. It returns once they apply to past events.`,
		Example: `  shoal topics import topics.csv
  shoal topics import blacklists/ --replace`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			u := upload{path: "/v1/topics", query: flagValues(map[string]bool{"replace": replace, "wait": !noWait}), name: args[0], rejects: rejects}
			send, err := a.topicsSender(u.name)
			if err = cmp.Or(err, checkRejects(rejects, u.name)); err != nil {
				return err
			}
			return a.withClient(cmd.Context(), needEditor, func(c *client) error {
				stop := a.watch(cmd.Context(), c)
				receipt, err := send(cmd.Context(), c, u)
				if stop(); err != nil {
					return err
				}
				return outcome(receipt, a.showReceipt(receipt, "row"))
			})
		},
	}
	rejectsFlag(load, &rejects)
	load.Flags().BoolVar(&replace, "replace", false, "replace the whole table")
	load.Flags().BoolVar(&noWait, "no-wait", false, "return before the backfill is done")
	topics := &cobra.Command{
		Use: "topics", Short: "Manage the table that gives sites their topics", Example: load.Example, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	topics.AddCommand(load)
	return topics
}

// topicsSender returns how to send a file, or a folder's lists as one table.
func (a *app) topicsSender(name string) (func(context.Context, *client, upload) (schemas.Receipt, error), error) {
	if info, err := os.Stat(name); err != nil || !info.IsDir() {
		return a.uploadFile, checkFiles(name)
	}
	lists, err := ingest.FindDomainLists(name)
	return func(ctx context.Context, c *client, u upload) (receipt schemas.Receipt, err error) {
		u.locate = lists.Locate
		err = piped(lists.WriteCSV, func(table io.Reader) (err error) {
			receipt, err = a.upload(ctx, c, u, table, -1)
			return err
		})
		return receipt, err
	}, err
}

func (a *app) backfillCommand() *cobra.Command {
	var cancel bool
	command := &cobra.Command{
		Use:   "backfill",
		Short: "Wait for the backfill under way, or cancel it",
		Long:  "Wait until every edit of segments and topics is served. --cancel drops those that are not yet.",
		Example: `  shoal apply segments.yaml --no-wait
  shoal backfill --cancel`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withClient(cmd.Context(), needEditor, func(c *client) error {
				method, done := http.MethodPost, "Every edit is served."
				if cancel {
					method, done = http.MethodDelete, "Cancelled: the segments and topics are as they are served."
				}
				stop := a.watch(cmd.Context(), c)
				_, err := c.send(cmd.Context(), method, "/v1/backfill", nil, nil)
				if stop(); err == nil {
					a.say("%s", done)
				}
				return err
			})
		},
	}
	command.Flags().BoolVar(&cancel, "cancel", false, "drop the edits that are not served yet")
	return command
}
