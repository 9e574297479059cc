package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cli/own"
	"github.com/tenure/tenure/internal/cluster/client"
)

// reachesByName gives --cluster the meaning that it has for kubectl, if the kubeconfig has the user's credential for that cluster.
// Trying it anywhere else would hand a member a credential for the hub.
func reachesByName(kube *genericclioptions.ConfigFlags, name string) bool {
	// The flags' own loader would remember that no cluster was named.
	files, err := (&genericclioptions.ConfigFlags{KubeConfig: kube.KubeConfig}).ToRawKubeConfigLoader().RawConfig()
	if err != nil || files.Clusters[name] == nil {
		return false
	}
	current := cmp.Or(files.Contexts[cmp.Or(*kube.Context, files.CurrentContext)], &clientapi.Context{})
	isPaired := slices.ContainsFunc(slices.Collect(maps.Values(files.Contexts)), func(other *clientapi.Context) bool {
		return other.Cluster == name && other.AuthInfo == current.AuthInfo
	})
	return isPaired || *kube.AuthInfoName != "" || *kube.BearerToken != ""
}

// requestNamespace has the hub create a namespace on a member.
func requestNamespace(ctx context.Context, kube genericclioptions.RESTClientGetter, tenant, member, name string, labels map[string]string) error {
	connection, err := reachHub(ctx, kube)
	if err != nil {
		return err
	}
	user, err := whoAmI(ctx, connection)
	if err != nil {
		return err
	}
	hub, err := hubClient(connection)
	if err != nil {
		return err
	}
	request := &v1alpha1.NamespaceRequest{ObjectMeta: metav1.ObjectMeta{GenerateName: "request-"}, Spec: v1alpha1.NamespaceRequestSpec{
		Cluster: v1alpha1.DNSLabel(member), Name: v1alpha1.DNSLabel(name), Labels: map[string]v1alpha1.LabelValue{}, User: user.Username, Groups: user.Groups,
	}}
	for key, value := range labels {
		request.Spec.Labels[key] = v1alpha1.LabelValue(value)
	}
	if request.Namespace, err = ownNamespace(ctx, connection, tenant); err != nil {
		return err
	}
	if err := hub.Create(ctx, request); err != nil {
		return err
	}
	// One that stays is deleted by Tenure.
	defer func() { _ = hub.Delete(context.WithoutCancel(ctx), request) }()
	var ready *metav1.Condition
	err = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 30*time.Second, true, func(ctx context.Context) (bool, error) {
		err := hub.Get(ctx, ctrlclient.ObjectKeyFromObject(request), request)
		ready = meta.FindStatusCondition(request.Status.Conditions, v1alpha1.ConditionReady)
		return ready != nil, err
	})
	switch {
	case wait.Interrupted(err):
		return errors.New("the hub has not answered; is tenure run running?")
	case err == nil && ready.Status != metav1.ConditionTrue:
		return errors.New(ready.Message)
	}
	return err
}

// ownNamespace finds one of a tenant's on the hub.
func ownNamespace(ctx context.Context, hub *client.Connection, tenant string) (string, error) {
	namespaces, err := own.Namespaces(ctx, hub)
	for _, namespace := range namespaces {
		if namespace.Tenant == tenant && namespace.Status == string(corev1.NamespaceActive) {
			return namespace.Name, nil
		}
	}
	return "", cmp.Or(err,
		fmt.Errorf("you own no namespace of the tenant %s on the hub to ask from; create one there first, or reach the member with --context", tenant))
}
