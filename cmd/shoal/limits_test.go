package main_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	proc "shoal/cmd/shoal-bench/process"
	"shoal/schemas"
)

const (
	kib = 1 << 10
	mib = 1 << 20
	gib = 1 << 30
)

// underCap runs a trial on a new server, which must then still answer, and must never have had more than some MiB in memory.
// Each call has the harness's cap on time.
func underCap(t *testing.T, name string, mebibytes int64, trial func(server)) {
	t.Run(name, func(t *testing.T) {
		s := newEmbedded(t).loadSmall().serve()
		trial(s)
		require.Contains(t, segmentsOf(s.lookup("ann")), "anglers")
		peak := proc.Bytes(fmt.Sprint(s.cmd.Process.Pid, "/status"), "VmHWM") / mib
		if build, _ := debug.ReadBuildInfo(); peak == 0 || slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
			t.Skip("the answers are right, but peak memory needs /proc and a build without the race detector")
		}
		t.Logf("peak memory: %d MiB", peak)
		require.LessOrEqual(t, peak, mebibytes)
	})
}

// bothSides makes a call at a limit and one past it, which must be refused in some words.
func (s server) bothSides(limit, within, past int, words string, call func(size int) (method, path, body string)) {
	s.t.Helper()
	method, path, body := call(limit)
	s.call(within, method, path, body)
	method, path, body = call(limit + 1)
	assert.Contains(s.t, s.call(past, method, path, body), words)
}

// padded returns text of a size, with its one %s filled by some character.
func padded(text, filler string, size int) string {
	return fmt.Sprintf(text, strings.Repeat(filler, size-len(text)+len("%s")))
}

func gzipOf(t *testing.T, text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.String()
}

// zstdOf returns a frame that asks its reader for a window of some size.
func zstdOf(t *testing.T, text string, window int) string {
	var packed bytes.Buffer
	w, err := zstd.NewWriter(&packed, zstd.WithWindowSize(window), zstd.WithLowerEncoderMem(true), zstd.WithEncoderConcurrency(1))
	require.NoError(t, err)
	_, err = io.WriteString(w, text)
	require.NoError(t, err)
	require.NoError(t, w.Flush()) // or a short text's frame would give its true size
	require.NoError(t, w.Close())
	return packed.String()
}

func TestLimitsFromBothSides(t *testing.T) {
	t.Parallel()
	underCap(t, "props", 128, func(s server) {
		// Each value is written out after its name, and each of the two after its length.
		const name, each = 1020, 2 + 1020 + 1 + 1
		s.bothSides(256*kib/each, 202, 400, "256 KiB", func(values int) (string, string, string) {
			return "POST", "/v1/events", fmt.Sprintf(`{"user":"u","props":{"%s":[1%s]}}`, strings.Repeat("n", name), strings.Repeat(",1", values-1))
		})
	})
	underCap(t, "names and counts", 128, func(s server) {
		s.bothSides(128, 201, 400, "up to 127", func(size int) (string, string, string) {
			return "PUT", "/v1/segments/" + strings.Repeat("a", size), `{"rule":"anglers"}`
		})
		s.bothSides(64, 201, 400, "64", func(size int) (string, string, string) {
			return "POST", "/v1/keys", fmt.Sprintf(`{"name":"%s","role":"bidder"}`, strings.Repeat("a", size))
		})
		s.bothSides(50, 200, 400, "50", func(segments int) (string, string, string) {
			return "GET", "/v1/overlap?segments=anglers" + strings.Repeat(",buyers", segments-1), ""
		})
		s.bothSides(400, 200, 400, "400 days", func(days int) (string, string, string) {
			return "GET", fmt.Sprint("/v1/history?segments=anglers&days=", days), ""
		})
	})
	underCap(t, "history", 128, func(s server) {
		s.bothSides(100, 200, 400, "100", func(segments int) (string, string, string) {
			return "GET", "/v1/history?segments=anglers" + strings.Repeat(",buyers", segments-1), ""
		})
	})
	underCap(t, "a body with its key inside", 128, func(s server) {
		for size, want := range map[int]int{mib: 200, mib + 1: 413} {
			body := padded(`{"writeKey":"`+s.key+`","batch":[{"type":"page","userId":"u"}]}%s`, " ", size)
			status, answer := s.declare("POST /v1/batch HTTP/1.1\r\n", int64(size), body)
			assert.Equal(s.t, want, status, answer)
		}
	})
	underCap(t, "bid requests and tracking calls", 160, func(s server) {
		s.bothSides(mib, 200, 413, "1 MiB", func(size int) (string, string, string) {
			return "POST", "/v1/openrtb", padded(`{"user":{"id":"ann"},"id":"%s"}`, "x", size)
		})
		s.bothSides(10_000, 200, 413, "10000 messages", func(messages int) (string, string, string) {
			const page = `{"type":"page","userId":"u"}`
			return "POST", "/v1/batch", `{"batch":[` + page + strings.Repeat(","+page, messages-1) + "]}"
		})
	})
	underCap(t, "a rule", 256, func(s server) {
		s.bothSides(mib, 201, 400, "1 MiB", func(size int) (string, string, string) {
			var sites strings.Builder
			for i := 0; sites.Len() < size-100; i++ {
				fmt.Fprintf(&sites, `"%d.example",`, i)
			}
			return "PUT", "/v1/segments/long?wait=true", fmt.Sprintf(`{"rule":%q}`, padded(`count(host in [`+sites.String()+`"x"], 1d) >%s0`, " ", size))
		})
	})
	underCap(t, "a segments file", 384, func(s server) {
		s.bothSides(16*mib, 200, 413, "16 MiB", func(size int) (string, string, string) {
			return "POST", "/v1/apply", padded("segments: [{id: others, rule: not anglers}]\n#%s", "x", size)
		})
	})
}

// The largest bodies that are taken, in the shapes that cost most.
func TestLimitsFilledWithTheSmallestItems(t *testing.T) {
	t.Parallel()
	filled := func(item string) string { return strings.Repeat(item, (schemas.MaxRequestBytes-64)/len(item)) }
	underCap(t, "bad lines", 256, func(s server) {
		receipt := decode[schemas.Problem](s.t, s.call(400, "POST", "/v1/events", filled("{}\n"))).Receipt
		require.Len(s.t, receipt.Rejected, schemas.MaxListedRejections)
	})
	underCap(t, "users to look up", 256, func(s server) { s.call(413, "POST", "/v1/lookup", `{"users":[`+filled("1,")+"1]}") })
	underCap(t, "YAML nodes", 384, func(s server) { s.call(400, "POST", "/v1/apply", "segments: [{"+filled("a,")+"}]") })
	underCap(t, "YAML lines", 384, func(s server) { s.call(200, "POST", "/v1/apply", "segments:"+filled("\n")) })
	underCap(t, "messages", 256, func(s server) { s.call(413, "POST", "/v1/batch", `{"batch":[`+filled("{},")+"{}]}") })
}

func TestTheLongestTextPatterns(t *testing.T) {
	t.Parallel()
	for name, length := range map[string]int{"one": mib - 100, "many": 60} {
		underCap(t, name, 256, func(s server) {
			var list []string
			for range (mib - 50) / (length + len(`"",`)) {
				var text strings.Builder
				for text.Len() < length {
					text.WriteString(rand.Text())
				}
				list = append(list, text.String()[:length])
			}
			s.call(201, "PUT", "/v1/segments/long?wait=true", fmt.Sprintf(`{"rule":%q}`, `count(title contains ["`+strings.Join(list, `","`)+`"], 1d) > 0`))
			s.call(202, "POST", "/v1/events?wait=true", fmt.Sprintf(`{"user":"u","title":"%.1000s"}`, list[0]))
			require.Equal(s.t, name == "many", slices.Contains(segmentsOf(s.lookup("u")), "long"))
		})
	}
}

// declare sends the start of a request, a length, and a body that may be shorter. It returns the answer.
func (s server) declare(start string, length int64, body string) (status int, answer string) {
	conn := s.stall(1, fmt.Sprintf("%sHost: shoal\r\nContent-Length: %d\r\n\r\n%s", start, length, body))[0]
	if int64(len(body)) < length {
		require.NoError(s.t, conn.(*net.TCPConn).CloseWrite())
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(s.t, err)
	text, err := io.ReadAll(response.Body)
	require.NoError(s.t, errors.Join(err, response.Body.Close()))
	return response.StatusCode, string(text)
}

func TestLimitsOnFiles(t *testing.T) {
	t.Parallel()
	for _, file := range []struct {
		path, start, words string
		command            []string
		limit              int64
	}{
		{"/v1/import", "PAR1\x15", "16 GiB", []string{"import"}, 16 * gib},
		{"/v1/topics", "site,topic\n", "1 GiB", []string{"topics", "import"}, gib},
	} {
		underCap(t, "a declared "+file.words, 128, func(s server) {
			call := "POST " + file.path + " HTTP/1.1\r\nAuthorization: Bearer " + s.key + "\r\n"
			_, answer := s.declare(call, file.limit, file.start)
			assert.Contains(s.t, answer, "cut short", "it is read")
			status, answer := s.declare(call, file.limit+1, file.start)
			assert.Equal(s.t, 413, status)
			assert.Contains(s.t, answer, file.words)
		})
		d := newEmbedded(t)
		require.NoError(t, os.Truncate(d.path(d.write("sparse", file.start)), file.limit+1))
		assert.Contains(t, d.fails(append(file.command, "sparse")...), "larger than "+file.words)
	}
	underCap(t, "topics after decompression", 256, func(s server) {
		const rows = "site,topic\nrods.example,fishing\n%s"
		filler := strings.Repeat(zstdOf(s.t, strings.Repeat("x", mib), mib), gib/mib-1)
		s.bothSides(gib, 200, 413, "1 GiB", func(size int) (string, string, string) {
			return "POST", "/v1/topics", zstdOf(s.t, padded(rows, "x", size-gib+mib), mib) + filler
		})
	})
}

func TestCompressedBodies(t *testing.T) {
	t.Parallel()
	// Both formats take one stream after another, so half a gigabyte costs the test only a megabyte.
	mebibyte := strings.Repeat("x", mib)
	for name, part := range map[string]string{"gzip": gzipOf(t, mebibyte), "zstd": zstdOf(t, mebibyte, mib)} {
		underCap(t, name, 384, func(s server) {
			for _, path := range []string{"/v1/events", "/v1/batch", "/v1/lookup", "/v1/openrtb", "/v1/apply"} {
				assert.Contains(s.t, s.call(413, "POST", path, strings.Repeat(part, 512)), "after decompression", path)
			}
		})
	}
	underCap(t, "a file with an endless line", 256, func(s server) {
		file := gzipOf(s.t, bobsOrder) + strings.Repeat(gzipOf(s.t, mebibyte), 300) + gzipOf(s.t, "\n"+annsVisit)
		receipt := decode[schemas.Receipt](s.t, s.call(200, "POST", "/v1/import", file))
		require.Equal(s.t, []int{2, 1}, []int{receipt.Accepted, receipt.RejectedCount})
	})
}

func TestDeepNesting(t *testing.T) {
	t.Parallel()
	nested := func(open, shut string, size int) string {
		depth := size / len(open+shut)
		return strings.Repeat(open, depth) + "1" + strings.Repeat(shut, depth)
	}
	underCap(t, "JSON", 384, func(s server) {
		for _, size := range []int{63 * kib, 15 * mib} {
			s.call(400, "POST", "/v1/events", `{"user":"u","props":{"a":`+nested("[", "]", size)+"}}")
			s.call(400, "POST", "/v1/events", `[{"user":"u","other":`+nested(`{"a":`, "}", 2*size)[:size]+"}]")
			s.call(400, "POST", "/v1/track", `{"userId":"u","event":"e","properties":{"a":`+nested("[", "]", size)+"}}")
			s.call(400, "POST", "/v1/lookup", `{"users":`+nested("[", "]", size)+"}")
		}
		s.call(400, "POST", "/v1/openrtb", `{"regs":`+nested(`{"ext":`, "}", mib-20)+"}")
	})
	underCap(t, "rules and YAML", 384, func(s server) {
		assert.Contains(s.t, s.call(400, "PUT", "/v1/segments/deep", `{"rule":"`+nested("(", ")", mib-1)+`"}`), "64 levels")
		s.call(400, "PUT", "/v1/segments/deep", `{"rule":"count(url matches \"`+nested("(", ")*", mib/2)+`\", 1d) > 0"}`)
		s.call(400, "POST", "/v1/apply", "segments: "+nested("[", "]", 15*mib))
		aliases := "segments:\n- &a0 {id: a, rule: anglers}\n"
		for i := 1; i < 40; i++ {
			aliases += fmt.Sprintf("- &a%d {<<: [*a%d, *a%[2]d]}\n", i, i-1)
		}
		s.call(400, "POST", "/v1/apply", aliases)
	})
}

// stall opens connections, and sends each the start of a request.
func (s server) stall(count int, start string) (conns []net.Conn) {
	for range count {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
		require.NoError(s.t, err)
		s.t.Cleanup(func() { require.NoError(s.t, conn.Close()) })
		require.NoError(s.t, conn.SetDeadline(time.Now().Add(patience)))
		_, err = io.WriteString(conn, start)
		require.NoError(s.t, err)
		conns = append(conns, conn)
	}
	return conns
}

func TestSlowClients(t *testing.T) {
	t.Parallel()
	underCap(t, "with no key", 256, func(s server) {
		const body = "POST /v1/track HTTP/1.1\r\nHost: shoal\r\nContent-Length: 2000000\r\n\r\n"
		s.stall(100, body+"{")
		greedy := zstdOf(s.t, strings.Repeat(" ", mib-kib), 128*mib)
		s.stall(20, body+greedy[:len(greedy)-4])
		headless := append(s.stall(100, "GET /v1/users/ann/segments HTTP/1.1\r\nHo"), s.stall(100, "POST /v1/events HTTP/1.1\r\nHo")...)
		s.call(http.StatusAccepted, "POST", "/v1/events?wait=true", bobsOrder)
		for _, conn := range headless {
			_, err := io.ReadAll(conn)
			require.NoError(s.t, err, "the server hangs up")
		}
	})
}
