package inventory

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenure/tenure/internal/cluster/kubeconfig"
)

func TestArgoCDsFormats(t *testing.T) {
	const plugin = `{"execProviderConfig": {"command": "%s", "apiVersion": "client.authentication.k8s.io/v1", "args": ["gcp"], "env": {"%s": "x"}}}`
	for config, want := range map[string]string{
		`{"bearerToken": "hunter2", "tlsClientConfig": {"insecure": false, "caData": "Y2E=", "serverName": "api"}}`: "https://a/k8s hunter2 ca api",
		`{"tlsClientConfig": {"certData": "Y2VydA==", "keyData": "a2V5"}}`:                                          "cert key",
		`{"proxyUrl": "socks5://p:1", "bearerToken": "hunter2"}`:                                                    "socks5://p:1",
		`{"awsAuthConfig": {"clusterName": "c", "roleARN": "r"}}`:                                                   "[aws --cluster-name c --role-arn r]",
		fmt.Sprintf(plugin, "argocd-k8s-auth", "AWS_REGION"):                                                        "[gcp] [{AWS_REGION x}]",
		fmt.Sprintf(plugin, "argocd-k8s-auth", "LD_PRELOAD"):                                                        "refused: it sets LD_PRELOAD",
		fmt.Sprintf(plugin, "sh", "AWS_REGION"):                                                                     `refused: it runs the exec plugin "sh"`,
		`{"bearerToken": hunter2}`:                                                                                  "problem: Its config is not JSON",
		`{"tlsClientConfig": {"caData": "-----BEGIN hunter2"}}`:                                                     "problem: Its config is not JSON",
	} {
		entry := fromArgoCD(&corev1.Secret{Data: map[string][]byte{"server": []byte("https://a/k8s/\n"), "config": []byte(config)}})
		have := "problem: " + entry.Problem
		if rest, err := kubeconfig.Vet(entry.Kubeconfig, []string{"argocd-k8s-auth"}); err == nil {
			have = fmt.Sprintf("%s %s %s %s %s %s", rest.Host, rest.BearerToken, rest.CAData, rest.ServerName, rest.CertData, rest.KeyData)
			if rest.ExecProvider != nil {
				have = fmt.Sprint(rest.ExecProvider.Args, rest.ExecProvider.Env)
			} else if rest.Proxy != nil {
				have = fmt.Sprint(rest.Proxy(nil))
			}
		} else if entry.Problem == "" {
			have = "refused: " + err.Error()
		}
		if !strings.Contains(have, want) || strings.Contains(entry.Problem, "hunter2") {
			t.Errorf("%s: %s, want %s", config, have, want)
		}
	}
}
