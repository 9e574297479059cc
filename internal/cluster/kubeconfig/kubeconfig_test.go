package kubeconfig

import (
	"encoding/base64"
	"strings"
	"testing"
)

const token = "s3cr3t"

func config(cluster, user string) string {
	return "apiVersion: v1\nkind: Config\ncontexts: [{name: c, context: {cluster: c, user: u}}]\n" +
		"clusters: [{name: c, cluster: {" + cluster + "}}]\nusers: [{name: u, user: {" + user + "}}]\n"
}

const server = `server: "https://127.0.0.1:1"`

func TestVetAcceptsFilesAsPeopleSaveThem(t *testing.T) {
	clean := config(server, "token: "+token)
	for name, content := range map[string]string{
		"clean": clean, "CRLF and a byte-order mark": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"a leading comment and marker": "# mine\n---\n" + clean,
		"an unused user with a file":   strings.Replace(clean, "users: [", "users: [{name: other, user: {tokenFile: x}}, ", 1),
	} {
		if client, err := Vet([]byte(content), nil); err != nil || client.BearerToken != token {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestVetNamesTheCauseAndNoCredential(t *testing.T) {
	plugin := func(more string) string {
		return config(server, "exec: {apiVersion: client.authentication.k8s.io/v1, args: ["+token+"], "+more+"}")
	}
	for content, cause := range map[string]string{
		"":                        "no context",
		token:                     "not a kubeconfig",
		"a: b\n  token: " + token: "line 2",
		base64.StdEncoding.EncodeToString([]byte(config(server, ""))):                "encoded twice",
		config(server, "token: ["+token+"]"):                                         "not a kubeconfig",
		config(server, "") + "current-context: gone":                                 "gone",
		config(`server: "https://u:`+token+`@127.0.0.1"`, ""):                        "plain address",
		config(server+`, proxy-url: "http://u:`+token+`@%"`, ""):                     "proxy-url",
		config(server+`, proxy-url: "ftp://u:`+token+`@127.0.0.1"`, ""):              "proxy-url",
		config(server+", certificate-authority: ca.crt", ""):                         "certificate-authority-data",
		config(server, "client-certificate: a"):                                      "client-certificate-data",
		config(server, "client-key: a"):                                              "client-key-data",
		config(server, "tokenFile: a"):                                               "tokenFile",
		config(server, "auth-provider: {name: oidc, config: {id-token: "+token+"}}"): "auth-provider",
		plugin("command: /tmp/aws"):                                                  "--allow-exec",
		plugin("command: aws, env: [{name: LD_PRELOAD, value: " + token + "}]"):      "LD_PRELOAD",
	} {
		if _, err := Vet([]byte(content), []string{"aws"}); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), token) {
			t.Errorf("%q: %v, want %q", content, err, cause)
		}
	}
	if _, err := Vet([]byte(plugin("command: aws, env: [{name: AWS_PROFILE, value: prod}]")), []string{"aws"}); err != nil {
		t.Error(err)
	}
}
