package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-logr/logr"
	authentication "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/internal/cluster/client"
	clusterschema "github.com/tenure/tenure/internal/cluster/schema"
	"github.com/tenure/tenure/internal/operator"
)

// restConfig refuses the address that client-go makes up when nothing names a cluster.
func restConfig(kube genericclioptions.RESTClientGetter) (*rest.Config, error) {
	const madeUp = "http://localhost:8080"
	config, err := kube.ToRESTConfig()
	if flags, areFlags := kube.(*genericclioptions.ConfigFlags); err != nil || config.Host != madeUp || areFlags && *flags.APIServer != "" {
		return config, err
	}
	files, err := kube.ToRawKubeConfigLoader().RawConfig()
	for _, cluster := range files.Clusters {
		if cluster.Server == madeUp {
			return config, err
		}
	}
	return nil, errors.New("no cluster is configured: the kubeconfig is missing or empty, or has no current context; " +
		"check KUBECONFIG, --kubeconfig and --context")
}

// connect reaches the current context, and says whether Tenure's kinds are installed there.
func connect(ctx context.Context, kube genericclioptions.RESTClientGetter) (connection *client.Connection, isHub bool, err error) {
	config, err := restConfig(kube)
	if err != nil {
		return nil, false, err
	}
	if connection, err = client.Connect(config); err != nil {
		return nil, false, err
	}
	ctx, cancel := context.WithTimeout(ctx, client.AnswerTimeout)
	defer cancel()
	_, err = clusterschema.Locate(ctx, connection, v1alpha1.GroupVersion.WithKind("Placement"))
	if err != nil && !errors.Is(err, clusterschema.ErrNotServed) {
		return nil, false, fmt.Errorf("cannot reach %s: %w; check --kubeconfig and --context", config.Host, err)
	}
	return connection, err == nil, nil
}

func reachHub(ctx context.Context, kube genericclioptions.RESTClientGetter) (*client.Connection, error) {
	connection, isHub, err := connect(ctx, kube)
	if err == nil && !isHub {
		err = fmt.Errorf("%s is not a hub: choose one with --context, or start tenure run against it", connection.Config.Host)
	}
	return connection, err
}

func connectToHub(ctx context.Context, kube genericclioptions.RESTClientGetter) (ctrlclient.WithWatch, error) {
	connection, err := reachHub(ctx, kube)
	if err != nil {
		return nil, err
	}
	return hubClient(connection)
}

func hubClient(connection *client.Connection) (ctrlclient.WithWatch, error) {
	scheme, err := operator.Scheme()
	if err != nil {
		return nil, err
	}
	controllerlog.SetLogger(logr.Discard())
	return ctrlclient.NewWithWatch(connection.Config, ctrlclient.Options{Scheme: scheme, FieldOwner: "tenure-cli"})
}

func whoAmI(ctx context.Context, cluster *client.Connection) (authentication.UserInfo, error) {
	review, err := cluster.Typed.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authentication.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return authentication.UserInfo{}, err
	}
	return review.Status.UserInfo, nil
}
