package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/restmapper"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	"github.com/tenure/tenure/internal/cluster/fleet"
	clusterschema "github.com/tenure/tenure/internal/cluster/schema"
	"github.com/tenure/tenure/internal/model/shape"
	"github.com/tenure/tenure/internal/model/words"
)

// locator finds any object, on the current cluster or through the hub on a member.
type locator struct {
	kube           genericclioptions.RESTClientGetter
	member         string
	allowedPlugins []string
}

// located is an object, the cluster that it is on, and the one that the caller is known to.
type located struct {
	*unstructured.Unstructured
	kind             *shape.Kind
	cluster, current *client.Connection
}

func newLocator(cmd *cobra.Command, kube genericclioptions.RESTClientGetter) *locator {
	l := &locator{kube: kube}
	cmd.Args, cmd.ValidArgsFunction = oneArgument("KIND/NAME"), l.complete
	return l
}

// addMemberFlags takes the place of kubectl's --cluster, which --context makes needless.
func (l *locator) addMemberFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&l.member, "cluster", "", "a member, reached with the hub's credentials for it; with the hub down, use --context")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("cluster", completeNames(l.kube, "membercluster")))
	addPluginsFlag(cmd, &l.allowedPlugins)
}

func addPluginsFlag(cmd *cobra.Command, plugins *[]string) {
	cmd.Flags().StringSliceVar(plugins, "allow-exec", nil,
		"exec plugins that a member's kubeconfig may run, written as its command is, such as aws or kubelogin")
}

// resolve connects and finds a kind by any name that kubectl would take.
func (l *locator) resolve(ctx context.Context, kindName string) (found located, namespace string, err error) {
	if found.current, _, err = connect(ctx, l.kube); err != nil {
		return found, "", err
	}
	if found.cluster = found.current; l.member != "" && l.member != v1alpha1.Hub {
		var member v1alpha1.MemberCluster
		if err := found.current.Read(ctx, v1alpha1.GroupVersion.WithResource("memberclusters"), "", l.member, &member); err != nil {
			return found, "", fmt.Errorf("--cluster %s: %w; tenure status lists the members", l.member, err)
		}
		if found.cluster, err = fleet.Connect(ctx, found.current, &member, l.allowedPlugins); err != nil {
			return found, "", err
		}
	}
	served := memory.NewMemCacheClient(found.cluster.Typed.Discovery())
	mapper := restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(served), served, nil)
	name, err := mapper.KindFor(schema.ParseGroupResource(strings.ToLower(kindName)).WithVersion(""))
	if err == nil {
		found.kind, err = clusterschema.Locate(ctx, found.cluster, name)
	}
	if err != nil {
		return found, "", fmt.Errorf("%s has no kind %q; kubectl api-resources lists them", found.cluster.Config.Host, kindName)
	}
	if found.kind.Namespaced {
		namespace, _, err = l.kube.ToRawKubeConfigLoader().Namespace()
	}
	return found, namespace, err
}

func (l *locator) find(ctx context.Context, reference string) (located, error) {
	kindName, name, _ := strings.Cut(reference, "/")
	if kindName == "" || name == "" {
		return located{}, fmt.Errorf("%q is not an object: write KIND/NAME, as in configmap/settings", reference)
	}
	found, namespace, err := l.resolve(ctx, kindName)
	if err != nil {
		return found, err
	}
	found.Unstructured, err = found.cluster.Dynamic.Resource(found.kind.GroupVersionResource()).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) && namespace != "" {
		err = fmt.Errorf("%w in the namespace %s; choose another with -n", err, namespace)
	}
	return found, err
}

func (o located) String() string {
	return words.Subject(o.kind.Kind, o.GetNamespace(), o.GetName(), "")
}
