package main_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"shoal/schemas"
)

func TestSettingsErrors(t *testing.T) {
	t.Parallel()
	d := newEmbedded(t)
	for text, message := range map[string]string{
		"name: a\nretension: 30d": `shoal.yaml:2: unknown setting "retension".*retention`,
		"name: a.b":               `shoal.yaml:1: name must be a letter`,
		"retention: 3 months":     `retention must be .* such as 90d`,
		"timezone: Mars/Olympus":  `timezone must be an IANA name`,
		"bots: no":                `bots must be keep or skip`,
		"geoip: missing.mmdb":     `geoip .*missing.mmdb`,
		"nightly_hour: 24":        `from 0 to 23`,
		"audience_memory: lots":   `such as 4GiB`,
		"lookup_deadline: 20":     `such as 20ms`,
		"facts: kafka://broker":   `facts must be a URL that starts with hbase://`,
		"log:":                    `log needs one value`,
		"log: [a, b]":             `log needs one value`,
		"log: ${SHOAL_NOT_SET}":   `uses \$\{SHOAL_NOT_SET\}, which is not set`,
		"name: a\nname: b":        `"name" already defined`,
		"- name":                  `shoal.yaml: .*key: value`,
	} {
		assert.Regexp(t, message, d.fails("status", "--config", d.write("shoal.yaml", text)))
	}
	assert.Contains(t, d.fails("status", "--config", "missing.yaml"), "missing.yaml")
	assert.NoDirExists(t, d.path("shoal-data"))
}

func TestLimitOnTheName(t *testing.T) {
	t.Parallel()
	d := newEmbedded(t)
	assert.Contains(t, d.set("name", strings.Repeat("a", 49)).fails("status"), "up to 47")
	d.set("name", strings.Repeat("a", 48)).run("status")
}

func TestSettingsAreRead(t *testing.T) {
	t.Parallel()
	d := newEmbedded(t).withEnv("DAYS=30")
	d.run("status", "--config", d.write("empty.yaml", ""))
	file := d.write("etc/shoal.yaml", "retention: ${DAYS}d\ntimezone: Europe/Moscow\nbots: keep\narchive: raw")
	crawler := `{"user":"g","time":"` + noon + `","ua":"Googlebot/2.1"}`
	assert.Equal(t, "Imported 1 event.\n", d.withStdin(crawler).run("import", "-", "--config", file, "--now", noon))
	assert.DirExists(t, d.path("etc/raw/events/dt=2026-03-02"), "a path starts from the settings' folder")

	status := ask[schemas.Status](d, "status")
	assert.Equal(t, []string{"30d", "Europe/Moscow"}, []string{status.Retention, status.Timezone}, "the store remembers")
	assert.Regexp(t, "60d.*made with 30d", d.set("retention", "60d").fails("status"))
	assert.Regexp(t, "UTC.*made with Europe/Moscow", d.set("timezone", "UTC").fails("status"))
}

func TestSomeRolesOverEmbeddedStoresAreRefused(t *testing.T) {
	t.Parallel()
	d := newEmbedded(t).set("log", "kafka://"+deadEnd(t))
	assert.Contains(t, d.fails("serve", "--roles", "segmenter", "--listen", "127.0.0.1:0"), "could not reach the embedded catalog, facts, profiles, counts")
}

func TestDoctorNamesEachUnreachableStore(t *testing.T) {
	t.Parallel()
	address := deadEnd(t)
	d := newEmbedded(t)
	for store, url := range map[string]string{
		"log": "kafka://%s", "facts": "hbase://%s", "profiles": "aerospike://ann:hunter2@%s/shoal",
		"counts": "redis://ann:hunter2@%s", "archive": "hdfs://%s/shoal", "catalog": "mongodb://ann:hunter2@%s/shoal",
	} {
		d = d.set(store, strings.Replace(url, "%s", address, 1))
	}
	out := d.exits(1, "doctor")
	assert.Contains(t, out.stderr, "6 stores failed")
	assert.NotContains(t, out.stdout+out.stderr, "hunter2")
	for line := range strings.Lines(out.stdout) {
		assert.Regexp(t, "FAILED .*"+address+".*(check that|see that|start)", line)
	}
}
