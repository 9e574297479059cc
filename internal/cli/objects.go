package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/tenure/tenure/internal/cli/holdings"
	"github.com/tenure/tenure/internal/cli/reach"
)

func newObjectsCommand(kube genericclioptions.RESTClientGetter) *cobra.Command {
	var members reach.Members
	cmd := &cobra.Command{
		Use:               "objects KIND/NAME",
		Short:             "List what an owner has, with state and health",
		Long:              "List an owner's objects on every cluster, and those that are missing. The exit code is 2 if some could not be listed.",
		Example:           "  tenure objects placement/baseline\n  tenure objects topology/prod -n shop --cluster eu-1 -o json",
		Args:              oneArgument("KIND/NAME"),
		ValidArgsFunction: completeOwners(kube),
	}
	output, member := addFormatFlag(cmd), takeMember(cmd, kube, "list only what is on this member, or hub")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		read, err := statusReader(cmd.Context(), kube, args)
		if err != nil {
			return err
		}
		found, err := read(cmd.Context())
		if err != nil {
			return err
		}
		lister, err := newLister(cmd.Context(), kube, members)
		if err != nil {
			return err
		}
		owners := []holdings.Owner{found.Owners[0].Holder()}
		clusters := slices.DeleteFunc(holdings.Clusters(owners), func(name string) bool { return cmp.Or(*member, name) != name })
		result := lister.List(cmd.Context(), owners, clusters, "")
		if err := output.print(cmd, result, result.Print); err != nil || len(result.Failures) == 0 {
			return err
		}
		return errors.New("the list is not whole: " + result.Failures[0])
	}
	addMembersFlags(cmd, &members)
	return cmd
}

func newLister(ctx context.Context, kube genericclioptions.RESTClientGetter, members reach.Members) (*holdings.Lister, error) {
	hub, err := reachHub(ctx, kube)
	if err != nil {
		return nil, err
	}
	return holdings.NewLister(ctx, hub, members)
}
