package inventory

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	clientv1 "k8s.io/client-go/tools/clientcmd/api/v1"

	"github.com/tenure/tenure/internal/cluster/cache"
)

// argoItself is how Argo CD names the cluster that it runs in, which is the hub.
const argoItself = "https://kubernetes.default.svc"

func (r *namespaceReader) argoCD(ctx context.Context) (entries []Entry, err error) {
	isCluster, _ := labels.SelectorFromSet(labels.Set{"argocd.argoproj.io/secret-type": "cluster"}).Requirements()
	selector := r.selector.Add(isCluster...)
	r.interests = append(r.interests, cache.Interest{Kind: secretKind, Namespace: r.namespace, Selector: selector})
	err = r.eachSecret(ctx, selector, func(secret *corev1.Secret) {
		if argoServer(secret) != argoItself && secret.DeletionTimestamp == nil {
			entries = append(entries, fromArgoCD(secret))
		}
	})
	return entries, err
}

func argoServer(secret *corev1.Secret) string {
	return strings.TrimRight(strings.TrimSpace(string(secret.Data["server"])), "/")
}

// argoConfig is the key config of a cluster Secret. As in Argo CD, the case of its fields does not matter.
type argoConfig struct {
	Username, Password, BearerToken, ProxyURL string
	DisableCompression                        bool
	TLSClientConfig                           struct {
		Insecure                  bool
		ServerName                string
		CertData, KeyData, CAData []byte
	}
	AWSAuthConfig      *struct{ ClusterName, RoleARN, Profile string }
	ExecProviderConfig *struct {
		Command, APIVersion string
		Args                []string
		Env                 map[string]string
		ProvideClusterInfo  bool
		Config              *runtime.RawExtension
	}
}

func fromArgoCD(secret *corev1.Secret) Entry {
	entry := entryOf(secret)
	entry.Name = cmp.Or(strings.TrimSpace(string(secret.Data["name"])), secret.Name)
	var config argoConfig
	switch text := secret.Data["config"]; {
	case argoServer(secret) == "":
		entry.Problem = "It has nothing under the key server."
	// The decoder's error could quote a token.
	case len(text) > 0 && json.Unmarshal(text, &config) != nil:
		entry.Problem = "Its config is not JSON in Argo CD's format. Are caData, certData and keyData in base64?"
	default:
		entry.connectBy(config.parts(argoServer(secret)))
	}
	return entry
}

func (c argoConfig) parts(server string) (clientv1.Cluster, clientv1.AuthInfo) {
	tls := c.TLSClientConfig
	cluster := clientv1.Cluster{
		Server: server, TLSServerName: tls.ServerName, InsecureSkipTLSVerify: tls.Insecure, CertificateAuthorityData: tls.CAData,
		ProxyURL: c.ProxyURL, DisableCompression: c.DisableCompression,
	}
	user := clientv1.AuthInfo{ClientCertificateData: tls.CertData, ClientKeyData: tls.KeyData}
	switch aws, plugin := c.AWSAuthConfig, c.ExecProviderConfig; {
	case aws != nil:
		user.Exec = &clientv1.ExecConfig{APIVersion: "client.authentication.k8s.io/v1beta1", Command: "argocd-k8s-auth", Args: []string{"aws"}}
		for _, flag := range [][]string{{"--cluster-name", aws.ClusterName}, {"--role-arn", aws.RoleARN}, {"--profile", aws.Profile}} {
			if flag[1] != "" {
				user.Exec.Args = append(user.Exec.Args, flag...)
			}
		}
	case plugin != nil:
		user.Exec = &clientv1.ExecConfig{
			APIVersion: plugin.APIVersion, Command: plugin.Command, Args: plugin.Args, ProvideClusterInfo: plugin.ProvideClusterInfo,
		}
		for _, name := range slices.Sorted(maps.Keys(plugin.Env)) {
			user.Exec.Env = append(user.Exec.Env, clientv1.ExecEnvVar{Name: name, Value: plugin.Env[name]})
		}
		if plugin.Config != nil {
			cluster.Extensions = []clientv1.NamedExtension{{Name: execExtension, Extension: *plugin.Config}}
		}
	default:
		user.Username, user.Password, user.Token = c.Username, c.Password, c.BearerToken
	}
	return cluster, user
}
