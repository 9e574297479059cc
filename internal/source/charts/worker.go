package charts

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"log/slog"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/render/chart"
)

// WorkerCommand is the argument with which Tenure's own program must call Work.
const WorkerCommand = "render-chart"

const (
	maxWorkerBytes = 320 << 20
	exitTooLarge   = 3
)

// task has one of its fields set.
type task struct {
	Find   *search        `json:",omitempty"`
	Open   []byte         `json:",omitempty"`
	Render *chart.Request `json:",omitempty"`
}

// answer is a worker's last word, unless it asks for a Lookup.
type answer struct {
	Lookup   *[4]string     `json:",omitempty"`
	Fault    *model.Fault   `json:",omitempty"`
	Entry    entry          `json:",omitzero"`
	Identity chart.Identity `json:",omitzero"`
	Result   *chart.Result  `json:",omitempty"`
}

type lookedUp struct {
	Object json.RawMessage
	Error  string
}

// Work does one task for the process that started this one. It ends the process when that one goes, or memory runs out.
func Work(in io.Reader, out io.Writer) error {
	// Helm's warnings quote values.
	slog.SetDefault(slog.New(slog.DiscardHandler))
	log.SetOutput(io.Discard)
	go limitMemory()
	decoder, encoder := json.NewDecoder(in), json.NewEncoder(out)
	var asked task
	if err := decoder.Decode(&asked); err != nil {
		return err
	}
	replies := make(chan lookedUp)
	go func() {
		for {
			var reply lookedUp
			if decoder.Decode(&reply) != nil {
				os.Exit(1)
			}
			replies <- reply
		}
	}()
	return encoder.Encode(asked.do(func(apiVersion, kind, namespace, name string) (object map[string]any, err error) {
		if err := encoder.Encode(answer{Lookup: &[4]string{apiVersion, kind, namespace, name}}); err != nil {
			return nil, err
		}
		reply := <-replies
		if reply.Error != "" {
			return nil, errors.New(reply.Error)
		}
		err = kjson.Unmarshal(reply.Object, &object)
		return object, err
	}))
}

func (t task) do(lookup chart.Lookup) (done answer) {
	var err error
	switch {
	case t.Render != nil:
		done.Result, done.Fault = chart.Render(*t.Render, lookup)
	case t.Find != nil:
		done.Entry, done.Fault = t.Find.run()
	default:
		if done.Identity, err = chart.Open(t.Open); err != nil {
			done.Fault = model.Faultf(v1alpha1.ReasonInvalid, "%v", err)
		}
	}
	return done
}

func limitMemory() {
	debug.SetMemoryLimit(maxWorkerBytes * 2 / 3)
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for range time.Tick(5 * time.Millisecond) {
		if metrics.Read(samples); samples[0].Value.Uint64()-samples[1].Value.Uint64() > maxWorkerBytes {
			os.Exit(exitTooLarge)
		}
	}
}
