package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/quagmt/udecimal"
	"github.com/spf13/pflag"

	"shoal/pipeline/ingest"
	"shoal/schemas"
)

// settingFlags are a pool's settings. Each flag is named as its setting is in JSON, but for the timeout.
type settingFlags struct {
	*pflag.FlagSet
	values  schemas.PoolSettings
	timeout time.Duration
}

func newSettingFlags(defaults schemas.PoolSettings) *settingFlags {
	f := &settingFlags{FlagSet: pflag.NewFlagSet("", pflag.ContinueOnError), values: defaults}
	v := &f.values
	f.StringVar(&v.Name, "name", "", "the `name` that labellers see")
	f.StringVar(&v.Instructions, "instructions", "", "the `text` above each page")
	f.StringVar(&v.Filter, "filter", "", "a `filter` that labellers must pass, such as: language = \"ru\" and skill >= 80")
	f.BoolVar(&v.Paused, "paused", false, "hand out no new page; --paused=false goes on")
	f.IntVar(&v.PageSize, "page-size", v.PageSize, "tasks on a page, controls included")
	f.Var(moneyFlag{&v.Price}, "price", "what a page pays")
	f.Var(moneyFlag{&v.Budget}, "budget", "the most that the pool pays in all")
	f.DurationVar(&f.timeout, "timeout", time.Duration(v.Timeout)*time.Second, "how long a page stays reserved")
	f.StringVar(&v.Method, "method", v.Method, "the `method` of weighing votes: model or majority")
	f.Float64Var(&v.MinConfidence, "min-confidence", v.MinConfidence, "the confidence at which a label is accepted")
	f.Float64Var(&v.MinAccuracy, "min-accuracy", v.MinAccuracy, "ban for three misses or more, with less than this share of controls right")
	f.Float64Var(&v.MinSeconds, "min-seconds", v.MinSeconds, "ban for two pages with less than this time on each task")
	return f
}

func (f *settingFlags) settings() schemas.PoolSettings {
	f.values.Timeout = int(f.timeout.Seconds())
	return f.values
}

// changed returns the settings whose flags were given.
func (f *settingFlags) changed() (settings map[string]json.RawMessage, err error) {
	err = json.NewDecoder(jsonBody(f.settings())).Decode(&settings)
	for name := range settings {
		if !f.Changed(strings.NewReplacer("timeout_seconds", "timeout", "_", "-").Replace(name)) {
			delete(settings, name)
		}
	}
	return settings, err
}

type moneyFlag struct{ amount *schemas.Number }

func (f moneyFlag) String() string { return f.amount.String() }
func (f moneyFlag) Type() string   { return "amount" }

func (f moneyFlag) Set(text string) (err error) {
	if *f.amount, err = udecimal.Parse(text); err != nil {
		return errors.New("write a number such as 0.05, with no currency")
	}
	return nil
}

// orderFlags say which sites to add to a pool.
type orderFlags struct {
	schemas.SiteOrder
	controlsFile string
}

func (f *orderFlags) register(flags *pflag.FlagSet) {
	flags.IntVar(&f.Busiest, "busiest", 0, "take this `number` of the busiest sites with no topic (default 1000, if none is named)")
	flags.StringSliceVar(&f.Sites, "sites", nil, "take these `sites`, with commas between")
	flags.StringVar(&f.controlsFile, "controls", "", "a `file` of site,topic rows with known answers (default sites of the topics table)")
}

func (f *orderFlags) read(a *app) (schemas.SiteOrder, error) {
	if f.controlsFile == "" {
		return f.SiteOrder, nil
	}
	err := a.withFile(f.controlsFile, func(file io.Reader, _ int64) error {
		controls, receipt, err := ingest.ReadTopics(file, nil)
		if err == nil && receipt.RejectedCount > 0 {
			err = fmt.Errorf("line %d: %s", receipt.Rejected[0].Line, receipt.Rejected[0].Reason)
		}
		f.Controls = controls.Map()
		return inFile(f.controlsFile, err)
	})
	return f.SiteOrder, err
}

func inFile(name string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
