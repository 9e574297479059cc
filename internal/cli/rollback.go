package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/util/retry"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/terminal"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/controller/rollout"
	"github.com/tenure/tenure/internal/controller/staged"
	"github.com/tenure/tenure/internal/source/revision"
)

func newRollbackCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	var (
		to      string
		cancel  bool
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:   "rollback KIND/NAME",
		Short: "Put an earlier revision back on every cluster at once",
		Long: "Put a revision from tenure history back, with no stage or soak. It holds until the spec or a source next changes.\n" +
			"With no --to, it is the last finished revision before the one that is going out.",
		Example:           "  tenure rollback placement/baseline\n  tenure rollback placement/baseline --to 3",
		Args:              oneArgument("KIND/NAME"),
		ValidArgsFunction: completeOwners(kube),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("to") && to == "" {
				return errors.New("--to takes a NUMBER from tenure history")
			}
			found, err := findRevised(cmd.Context(), kube, args[0])
			if err != nil {
				return err
			}
			request, target, err := found.requestRollback(cmd.Context(), to, cancel)
			if err == nil {
				err = found.awaitRollback(cmd.Context(), request, target, timeout)
			}
			switch {
			case err != nil:
				return fmt.Errorf("%s: %w", args[0], err)
			case cancel:
				fmt.Fprint(cmd.OutOrStdout(), "The rollback is over, and the spec goes out again.")
			default:
				fmt.Fprintf(cmd.OutOrStdout(), "Rolling back to %d (revision %s), until the spec or a source changes.", request.To, target)
			}
			fmt.Fprintf(cmd.OutOrStdout(), " To follow it, run: tenure status %s --wait\n", args[0])
			if !cancel {
				found.listReverted(cmd.Context(), terminal.NewPrinter(cmd.OutOrStdout()), request.From, target)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&to, "to", "", "a NUMBER or a REVISION from tenure history")
	cmd.Flags().BoolVar(&cancel, "cancel", false, "end a rollback, so that the spec goes out again, through its stages")
	cmd.Flags().DurationVar(&timeout, "timeout", 30*time.Second, "how long to wait for Tenure to take the request")
	cmd.MarkFlagsMutuallyExclusive("to", "cancel")
	return cmd
}

// requestRollback also returns the revision that is asked for.
func (r revised) requestRollback(ctx context.Context, to string, cancel bool) (request v1alpha1.RollbackRequest, target string, err error) {
	user, err := whoAmI(ctx, r.hub)
	if err != nil {
		return request, "", err
	}
	// The status of an owner that is in trouble changes often.
	err = retry.RetryOnConflict(wait.Backoff{Steps: 20, Duration: 10 * time.Millisecond, Jitter: 1}, func() error {
		subject, err := r.read(ctx)
		if err != nil {
			return err
		}
		entry, err := rollbackTarget(subject, to, cancel)
		if err != nil {
			return err
		}
		status := subject.OwnerStatus()
		request = v1alpha1.RollbackRequest{ID: rand.Text()[:10], To: entry.Number, UID: string(subject.GetUID()), From: status.Revision, By: user.Username}
		target = entry.Revision
		text, err := json.Marshal(request)
		if err != nil {
			return err
		}
		changed := subject.DeepCopyObject().(staged.Owner)
		changed.SetAnnotations(labels.Merge(changed.GetAnnotations(), labels.Set{v1alpha1.RollbackAnnotation: string(text)}))
		_, err = stored.Patch(ctx, r.hub, r.kind.Plural, subject, changed)
		return err
	})
	return request, target, err
}

// listReverted shows how the revision differs from the spec's, which may have a newer Secret. Only those who may read revisions see it.
func (r revised) listReverted(ctx context.Context, out *terminal.Printer, from, to string) {
	subject, err := r.read(ctx)
	store := revision.Store{Hub: r.hub, Owner: metav1.OwnerReference{UID: subject.GetUID()}}
	before, beforeErr := store.Load(ctx, from)
	after, afterErr := store.Load(ctx, to)
	if errors.Join(err, beforeErr, afterErr) == nil {
		for _, change := range rollout.Changes(before, after) {
			out.Line("  ", terminal.Plain, change)
		}
	}
}

// rollbackTarget returns the entry of the history to go to. To cancel, that has no number and the spec's revision.
func rollbackTarget(subject staged.Owner, to string, cancel bool) (none v1alpha1.FinishedRevision, _ error) {
	status := subject.OwnerStatus()
	switch {
	case subject.GetDeletionTimestamp() != nil:
		return none, errors.New("it is being deleted")
	case status.ObservedGeneration != subject.GetGeneration():
		return none, errors.New("its status does not describe its latest change yet; is tenure run running?")
	case cancel && status.Rollback == nil:
		return none, errors.New("it is not rolled back")
	case cancel:
		return v1alpha1.FinishedRevision{Revision: status.Revision}, nil
	case subject.Placed().Suspend:
		return none, errors.New("spec.suspend is true, so nothing would be written; set it to false first")
	}
	current := cmp.Or(status.Rollback, &v1alpha1.Rollback{Revision: status.Revision})
	for i, entry := range slices.Backward(status.History) {
		wasLeft := i+1 < len(status.History) && status.History[i+1].RolledBackTo != 0
		isEarlier := entry.Revision != current.Revision && (current.Number == 0 || entry.Number < current.Number)
		if fmt.Sprint(entry.Number) == to || entry.Revision == to || to == "" && isEarlier && !wasLeft {
			return entry, nil
		}
	}
	if to != "" {
		return none, fmt.Errorf("it has no revision %s; tenure history lists those that are kept", to)
	}
	return none, errors.New("no earlier revision is kept that was not itself rolled back; give --to a NUMBER from tenure history")
}

func (r revised) awaitRollback(ctx context.Context, request v1alpha1.RollbackRequest, target string, timeout time.Duration) error {
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, timeout, true, func(ctx context.Context) (bool, error) {
		subject, err := r.read(ctx)
		status := subject.OwnerStatus()
		if err != nil || status.RollbackRequest != request.ID {
			return false, err
		}
		if cmp.Or(status.Rollback, &v1alpha1.Rollback{Revision: status.Revision}).Revision != target {
			return false, errors.New("its spec or a source changed meanwhile, so nothing was done; see tenure history, and try again")
		}
		return true, nil
	})
	if wait.Interrupted(err) {
		return errors.New("the request is stored, and Tenure has not taken it yet; is tenure run running?")
	}
	return err
}
