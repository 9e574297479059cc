package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
)

// Completion offers nothing when the cluster cannot be asked.

func completeNames(kube genericclioptions.RESTClientGetter, kindName string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return (&locator{kube: kube}).names(cmd.Context(), kindName, ""), cobra.ShellCompDirectiveNoFileComp
	}
}

func completeOwners(kube genericclioptions.RESTClientGetter) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (words []string, _ cobra.ShellCompDirective) {
		if kindName, _, hasKind := strings.Cut(typed, "/"); hasKind {
			kind, _, _ := parseOwner(cmd.Context(), kube, kindName+"/any")
			return (&locator{kube: kube}).names(cmd.Context(), kind.Resource().GroupResource().String(), kindName+"/"), cobra.ShellCompDirectiveNoFileComp
		}
		for _, kind := range ownerKinds(cmd.Context(), kube) {
			words = append(words, kind.Singular+"/")
		}
		return words, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
}

func (l *locator) complete(cmd *cobra.Command, _ []string, typed string) (words []string, _ cobra.ShellCompDirective) {
	if kindName, _, hasKind := strings.Cut(typed, "/"); hasKind {
		return l.names(cmd.Context(), kindName, kindName+"/"), cobra.ShellCompDirectiveNoFileComp
	}
	if cluster, _, err := connect(cmd.Context(), l.kube); err == nil {
		served, _ := cluster.Typed.Discovery().ServerPreferredResources()
		for _, list := range served {
			for _, resource := range list.APIResources {
				words = append(words, resource.Name+"/")
			}
		}
	}
	return words, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

func (l *locator) names(ctx context.Context, kindName, prefix string) (names []string) {
	found, namespace, err := l.resolve(ctx, kindName)
	if err != nil {
		return nil
	}
	list, err := found.cluster.Metadata.Resource(found.kind.GroupVersionResource()).Namespace(namespace).List(ctx, metav1.ListOptions{Limit: 500})
	if err != nil {
		return nil
	}
	for _, object := range list.Items {
		names = append(names, prefix+object.Name)
	}
	return names
}

func completeContexts(kube genericclioptions.RESTClientGetter) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		config, _ := kube.ToRawKubeConfigLoader().RawConfig()
		return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
	}
}
