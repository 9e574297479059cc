package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenure/tenure/test/harness"
)

const theSource = "membersources.tenure.dev @"

func (s *scene) importFrom(inventory string) {
	s.apply(`{apiVersion: tenure.dev/v1alpha1, kind: MemberSource, metadata: {name: "@"},
  spec: {` + inventory + `, labels: {source: imported}, copyLabels: [env]}}`)
}

// adminToken makes an account that is a cluster admin.
func (s *scene) adminToken(account string) string {
	s.kubectl("", "create serviceaccount -n default "+account)
	s.kubectl("", "create clusterrolebinding "+account+" --clusterrole cluster-admin --serviceaccount default:"+account)
	return s.kubectl("", "create token -n default "+account)
}

func (s *scene) authority() string { return base64.StdEncoding.EncodeToString(s.config.CAData) }

func argoCluster(object, name, server, config string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: "@-a", name: %s,
  labels: {argocd.argoproj.io/secret-type: cluster, env: prod, team: blue}}, stringData: {name: %q, server: %q, config: %q}}`, object, name, server, config)
}

// startFirewall serves a member only through CONNECT, and there only under a path, as Rancher does.
func (s *scene) startFirewall() (proxyURL, server string) {
	config := rest.AnonymousClientConfig(s.config)
	transport, err := rest.TransportFor(config)
	s.must(err)
	target, err := url.Parse(config.Host)
	s.must(err)
	inner := httptest.NewTLSServer(http.StripPrefix("/k8s/c-1", &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
	}))
	tunnel := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		far, err := (&net.Dialer{}).DialContext(r.Context(), "tcp", inner.Listener.Addr().String())
		if err != nil {
			return
		}
		defer far.Close()
		if near, _, err := http.NewResponseController(w).Hijack(); err == nil {
			defer near.Close()
			_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(far, near) }()
			_, _ = io.Copy(near, far)
		}
	}))
	s.Cleanup(func() {
		inner.CloseClientConnections()
		inner.Close()
		tunnel.Close()
	})
	// Nothing listens on this port.
	return tunnel.URL, "https://127.0.0.1:1/k8s/c-1"
}

func TestMembersFromArgoCD(t *testing.T) {
	hub := withoutControllers(t)
	member := hub.newMember("m", "--no-controllers")
	const name, placed = "arn-aws-eks-cluster-prod", "configmaps @-a/c"
	entry := func(token string) string {
		return argoCluster("good", "arn:aws:eks:cluster/Prod", member.config.Host,
			`{"bearerToken": "`+token+`", "tlsClientConfig": {"caData": "`+member.authority()+`"}}`)
	}
	hub.register("joined", nil)
	for _, manifest := range []string{
		entry(member.adminToken("first")),
		argoCluster("garbled", "garbled", member.config.Host, `{"bearerToken": SECRET}`),
		argoCluster("plugin", "plugin", member.config.Host, `{"execProviderConfig": {"command": "touch", "apiVersion": "client.authentication.k8s.io/v1"}}`),
		argoCluster("squatter", "joined", member.config.Host, ""),
		argoCluster("itself", "in-cluster", "https://kubernetes.default.svc", ""),
	} {
		hub.apply(manifest)
	}
	hub.importFrom(`argoCD: {namespaces: ["@-a"]}`)
	hub.await(memberResource+name, readyReason, "Connected")
	hub.expect(memberResource+name, "metadata.labels", `{"env":"prod","source":"imported","tenure.dev/member-source":"@"}`)
	hub.awaitMessage(memberResource+"garbled", "@-a/garbled: Its config is not JSON")
	hub.awaitMessage(memberResource+"plugin", "--allow-exec does not list")
	hub.await(theSource, "status.members", "3")
	hub.contains(hub.value(theSource, "status.problems"), "@-a/garbled", "The name joined belongs to another")
	hub.expect(memberResource+"joined", "spec.kubeconfigSecretRef.name", "joined")
	hub.expectAbsent(memberResource + "in-cluster")
	if leaks(hub.kubectl("", "get membersources,memberclusters,events -A -o yaml")) {
		t.Error("a credential is shown")
	}
	hub.place(`targets: {clusters: {names: [`+name+`]}}`, objects(in("a", configMap("c", "k: v"))))
	defer member.sameObjects(placed)()
	_, err := hub.tryTenure("leave " + name)
	hub.fails(err, "the MemberSource @ would import")

	// Misspellings cost no member and no label.
	hub.patch(theSource, `{spec: {argoCD: {namespaces: [argo-cd]}}}`)
	hub.awaitMessage(theSource, "Cannot list the namespace argo-cd")
	hub.patch(theSource, `{spec: {argoCD: {namespaces: ["@-a"]}, copyLabels: [evn, team]}}`)
	hub.await(memberResource+name, "metadata.labels.team", "blue")
	hub.expect(memberResource+name, "metadata.labels.env", "prod")
	hub.patch(theSource, `{spec: {copyLabels: [env]}}`)
	hub.until("the source has its spec back", func() bool {
		return hub.value(theSource, "status.observedGeneration") == hub.value(theSource, "metadata.generation")
	})

	// A new credential, route and name are followed, and what people have set stays.
	hub.patch(memberResource+name, "{metadata: {labels: {ring: canary, team: null}}, spec: {unschedulable: true}}")
	proxyURL, server := member.startFirewall()
	config := fmt.Sprintf(`{"bearerToken": %q, "proxyUrl": %q, "tlsClientConfig": {"insecure": true}}`, member.adminToken("second"), proxyURL)
	hub.apply(strings.Replace(argoCluster("good", "renamed", server, config), "env: prod, ", "", 1))
	hub.awaitMessage(memberResource+name, "Connected as system:serviceaccount:default:second")
	hub.await(memberResource+name, "metadata.labels", `{"ring":"canary","source":"imported","tenure.dev/member-source":"@"}`)
	hub.expect(memberResource+name, "spec.unschedulable", "true")
	hub.place(`targets: {clusters: {names: [`+name+`]}}`, objects(in("a", configMap("c", "k: next"))))

	// The member is released with the last good credential.
	hub.apply(argoCluster("good", "renamed", server, "{"))
	hub.await(memberResource+name, readyReason, "Invalid")
	hub.remove("secrets @-a/good")
	hub.awaitGone(memberResource + name)
	member.expect(placed, ownerLabel, "")
	hub.awaitGone("secrets tenure-system/imported-" + name)
	hub.remove(theSource)
	hub.expectAbsent(memberResource + "plugin")
	hub.expectAbsent("secrets tenure-system/imported-plugin")
	hub.expect(memberResource+"joined", "metadata.deletionTimestamp", "")
}

// installCRD returns once discovery lists the kind. It cannot use kubectl wait, which fails on a new CRD's null conditions.
func (s *scene) installCRD(project, file string) {
	s.Helper()
	module, err := harness.ModuleOf(s.Context(), project)
	s.must(err)
	path := filepath.Join(module, file)
	_, err = s.cluster.Kubectl(s.Context(), "", "apply", "--server-side", "-f", path)
	s.must(err)
	for _, definition := range s.parse(string(s.read(path))) {
		s.await("customresourcedefinitions.apiextensions.k8s.io "+definition.GetName(), "status.conditions[type=Established].status", "True")
		s.stub(definition.GetName())
	}
}

func TestAddOnsListMembers(t *testing.T) {
	needsAddOns(t)
	hub := private(t, "--no-controllers")
	hub.namespaces("a")
	member := hub.newMember("m", "--no-controllers")
	// It prints a token only if it is told the profile's own settings.
	plugin := filepath.Join(t.TempDir(), "plugin")
	hub.must(os.WriteFile(plugin, fmt.Appendf(nil, `#!/bin/sh
case $KUBERNETES_EXEC_INFO in *'"clusterName":"one"'*)
  echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}'
esac`, member.adminToken("plugin")), 0o700))
	hub.startTenure("--allow-exec", plugin)
	hub.declare(allMembers, objects(configMap("c", "k: v")))
	const one, placed = memberResource + "one", "configmaps @-a/c"

	hub.run("Cluster API", func(hub *scene) {
		const capi = `clusterAPI: {namespaces: ["@-a"], selector: {matchLabels: {env: prod}}}`
		hub.importFrom(capi)
		hub.awaitMessage(theSource, "the hub does not serve clusters.cluster.x-k8s.io")
		hub.installCRD("cluster-api", "core/config/crd/bases/cluster.x-k8s.io_clusters.yaml")
		store := func(name string, kubeconfig []byte) {
			hub.apply(in("a", secret(name+"-kubeconfig", "type: cluster.x-k8s.io/secret, data: {value: "+base64.StdEncoding.EncodeToString(kubeconfig)+"}")))
		}
		for _, name := range []string{"one", "unborn", "file"} {
			hub.kubectl(in("a", `---
{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: `+name+`, labels: {env: prod}}, spec: {paused: false}}`), "create -f -")
		}
		store("one", hub.read(member.cluster.Kubeconfig()))
		withFile, err := clientcmd.LoadFromFile(member.cluster.Kubeconfig())
		hub.must(err)
		withFile.AuthInfos[withFile.Contexts[withFile.CurrentContext].AuthInfo].TokenFile = plugin
		text, err := clientcmd.Write(*withFile)
		hub.must(err)
		store("file", text)
		hub.awaitMessage(one, "Connected as admin")
		hub.awaitMessage(memberResource+"file", "it names a file in tokenFile")
		hub.expectAbsent(memberResource + "unborn")
		member.await(placed, "data.k", "v")
		store("one", hub.read(member.cluster.OperatorKubeconfig()))
		hub.awaitMessage(one, "Connected as operator")

		// An inventory that cannot be listed is not an empty one.
		const definition = "customresourcedefinitions.apiextensions.k8s.io clusters.cluster.x-k8s.io"
		serve := func(isServed bool) {
			hub.patch(definition,
				fmt.Sprintf(`[{op: replace, path: /spec/versions/0/served, value: %t}, {op: replace, path: /spec/versions/1/served, value: %[1]t}]`, isServed))
		}
		serve(false)
		hub.patch("secrets @-a/one-kubeconfig", "{metadata: {labels: {touched: once}}}")
		hub.awaitMessage(theSource, "Its members stay")
		hub.expect(one, "metadata.deletionTimestamp", "")
		serve(true)
		hub.awaitKubectl("label clusters.cluster.x-k8s.io -n @-a one env-")
		hub.awaitGone(one)
		member.expect(placed, ownerLabel, "")
		hub.remove(theSource)
	})

	hub.run("ClusterProfile", func(hub *scene) {
		hub.installCRD("cluster-inventory-api", "config/crd/bases/multicluster.x-k8s.io_clusterprofiles.yaml")
		hub.importFrom(`clusterProfiles: {namespaces: ["@-a"], providers: [{name: unused, command: x}, {name: mine, command: "` + plugin + `"}]}`)
		for name, provider := range map[string]string{"one": "mine", "foreign": "theirs"} {
			hub.kubectl(in("a", `---
{apiVersion: multicluster.x-k8s.io/v1alpha2, kind: ClusterProfile, metadata: {name: `+name+`}, spec: {clusterManager: {name: test}}}`), "create -f -")
			hub.kubectl("", fmt.Sprintf(`patch clusterprofile -n @-a %s --subresource status --type merge -p `+
				`{"status":{"accessProviders":[{"name":%q,"cluster":{"server":%q,"certificate-authority-data":%q,`+
				`"extensions":[{"name":"client.authentication.k8s.io/exec","extension":{"clusterName":%[1]q}}]}}]}}`,
				name, provider, member.config.Host, member.authority()))
		}
		hub.awaitMessage(one, "Connected as system:serviceaccount:default:plugin")
		hub.awaitMessage(memberResource+"foreign", "names none of the MemberSource's providers")
		member.await(placed, ownerRef, "Placement/@")
	})
}
