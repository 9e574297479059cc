package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/terminal"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/stored"
	"github.com/tenure/tenure/internal/controller/staged"
	"github.com/tenure/tenure/internal/operator/catalog"
)

// revised is a Placement or a Bundle on a hub.
type revised struct {
	hub  *client.Connection
	kind catalog.Kind
	name string
}

func findRevised(ctx context.Context, kube genericclioptions.RESTClientGetter, reference string) (found revised, err error) {
	if found.kind, found.name, err = parseOwner(ctx, kube, reference); err != nil {
		return found, err
	}
	if _, has := found.kind.New().(staged.Owner); !has {
		return found, fmt.Errorf("a %s has no revisions; a Placement and a Bundle do", found.kind.Kind)
	}
	found.hub, err = reachHub(ctx, kube)
	return found, err
}

func (r revised) read(ctx context.Context) (staged.Owner, error) {
	subject := r.kind.New().(staged.Owner)
	return subject, stored.Get(ctx, r.hub, r.kind.Plural, ctrlclient.ObjectKey{Name: r.name}, subject)
}

// history is the output of tenure history.
type history struct {
	// Revision is that of the spec.
	Revision  string                      `json:"revision"`
	Rollback  *v1alpha1.Rollback          `json:"rollback,omitempty"`
	Revisions []v1alpha1.FinishedRevision `json:"history"`
}

func newHistoryCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "history KIND/NAME",
		Short:             "List the finished revisions of a Placement or a Bundle",
		Long:              "List what changed in each revision, when it finished, and who approved it. It names fields, and shows no values.",
		Example:           "  tenure history placement/baseline",
		Args:              oneArgument("KIND/NAME"),
		ValidArgsFunction: completeOwners(kube),
	}
	output := addFormatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		found, err := findRevised(cmd.Context(), kube, args[0])
		if err != nil {
			return err
		}
		subject, err := found.read(cmd.Context())
		if err != nil {
			return err
		}
		status := subject.OwnerStatus()
		all := history{status.Revision, status.Rollback, append([]v1alpha1.FinishedRevision{}, status.History...)}
		return output.print(cmd, all, all.print)
	}
	return cmd
}

func (h history) print(out *terminal.Printer) {
	if len(h.Revisions) == 0 {
		out.Line("", terminal.Plain, "No revision is kept: none has finished yet, or rollout.historyLimit is 0.")
		return
	}
	rows := [][]string{{"NUMBER", "REVISION", "FINISHED", "APPROVED BY", "CHANGES"}}
	for _, entry := range h.Revisions {
		row := []string{fmt.Sprint(entry.Number), entry.Revision, entry.FinishedAt.UTC().Format(time.RFC3339),
			cmp.Or(strings.Join(entry.ApprovedBy, ", "), "-"), "-"}
		rows = append(rows, row)
		for i, change := range entry.Changes {
			if i == 0 {
				row[len(row)-1] = change
			} else {
				rows = append(rows, []string{"", "", "", "", change})
			}
		}
	}
	out.Table("", rows, terminal.BoldHeader)
	if h.Rollback != nil {
		out.Line("", terminal.Yellow, fmt.Sprintf("It is rolled back to %d. The spec is at revision %s.", h.Rollback.Number, h.Revision))
	} else if h.Revisions[len(h.Revisions)-1].Revision != h.Revision {
		out.Line("", terminal.Faint, "The spec is at revision "+h.Revision+", which has not finished.")
	}
}
