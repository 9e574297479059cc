package charts

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/render/chart"
)

const workTimeout = 20 * time.Second

// A slow chart loses its turn and goes on beside the others, so that it keeps none of them waiting.
var turns = client.NewTurns(3, time.Second)

// Render renders a chart within the limits of time and memory. Lookups get a context that ends with it.
func Render(ctx context.Context, request chart.Request, lookup func(context.Context) chart.Lookup) (*chart.Result, *model.Fault) {
	done := delegate(ctx, task{Render: &request}, lookup)
	return done.Result, done.Fault
}

// Open checks an archive within the same limits.
func Open(ctx context.Context, archive []byte) (chart.Identity, *model.Fault) {
	done := delegate(ctx, task{Open: archive}, nil)
	return done.Identity, done.Fault
}

func delegate(ctx context.Context, asked task, lookup func(context.Context) chart.Lookup) answer {
	defer turns.Take(ctx)()
	ctx, cancel := context.WithTimeout(ctx, workTimeout)
	defer cancel()
	done, err := runWorker(ctx, asked, lookup)
	exit, ended := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		done.Fault = model.Faultf(v1alpha1.ReasonInvalid, "it did not end within the limit of %v", workTimeout)
	case ended && exit.ExitCode() == exitTooLarge:
		done.Fault = model.Faultf(v1alpha1.ReasonInvalid, "it yields or takes too much: the limit is %d MiB of memory", maxWorkerBytes>>20)
	default:
		done.Fault = model.Faultf(v1alpha1.ReasonFailing, "the process that reads it failed: %v", err)
	}
	return done
}

func runWorker(ctx context.Context, asked task, lookup func(context.Context) chart.Lookup) (answer, error) {
	program, err := os.Executable()
	if err != nil {
		return answer{}, err
	}
	worker := exec.CommandContext(ctx, program, WorkerCommand)
	// It gets none of this process's environment, and its own output could quote values.
	worker.Env = []string{"GOMAXPROCS=2", "GOGC=300"}
	in, inErr := worker.StdinPipe()
	out, outErr := worker.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return answer{}, err
	}
	if err := worker.Start(); err != nil {
		return answer{}, err
	}
	done, err := converse(ctx, json.NewEncoder(in), json.NewDecoder(io.LimitReader(out, 4*chart.MaxYieldBytes)), asked, lookup)
	// Either makes a worker that is still there end.
	_, _ = in.Close(), out.Close()
	if exit := worker.Wait(); err != nil {
		return answer{}, cmp.Or(exit, err)
	}
	return done, nil
}

func converse(ctx context.Context, to *json.Encoder, from *json.Decoder, asked task, lookup func(context.Context) chart.Lookup) (answer, error) {
	err := to.Encode(asked)
	for err == nil {
		var heard answer
		if err := from.Decode(&heard); err != nil || heard.Lookup == nil {
			return heard, err
		}
		var reply lookedUp
		object, failure := lookup(ctx)(heard.Lookup[0], heard.Lookup[1], heard.Lookup[2], heard.Lookup[3])
		if failure == nil {
			reply.Object, failure = json.Marshal(object)
		}
		if failure != nil {
			reply.Error = failure.Error()
		}
		err = to.Encode(reply)
	}
	return answer{}, err
}
