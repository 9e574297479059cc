package node

import (
	"net"
	"os"
	"slices"
	"strings"

	"github.com/tenure/tenure/test/harness"
)

// serve offers a chart at the node's address, which the controller's pod can reach.
func (n *node) serve(chart harness.Chart) *harness.Repository {
	repository := harness.NewRepository()
	n.must(repository.Listener.Close())
	var err error
	repository.Listener, err = new(net.ListenConfig).Listen(n.Context(), "tcp", os.Getenv("TENURE_NODE_ADDRESS")+":0")
	n.must(err)
	repository.Start()
	n.Cleanup(repository.Close)
	repository.AddToIndex(chart)
	return repository
}

// runWebApp runs the example as it is, but for the addresses of its chart and images.
func runWebApp(n *node) {
	const example = "../../examples/webapp/"
	database, err := harness.ReadChart(example + "database")
	n.must(err)
	local := strings.NewReplacer("https://charts.example.com", n.serve(database).URL, "registry.example.com/etcd:3", repository+"/etcd:3.7.0-0",
		"registry.example.com/store:1", repository+"/pause:1", "[store, migrate]", "[etcd, --version]")
	apply := func(file string) {
		text, err := os.ReadFile(example + file)
		n.must(err)
		n.apply(local.Replace(string(text)))
	}
	read := func(object, path string) string {
		return n.kubectl("get", object, "-n", "shop", "-o", "jsonpath={"+path+"}")
	}
	n.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: app}}}`)
	apply("blueprint.yaml")
	n.kubectl("wait", "blueprint/webapp", "--for=condition=Ready", "--timeout", patience.String())
	n.await(`^webapps\.`, "api-resources", "--api-group=platform.example.com", "-o", "name")
	apply("webapp.yaml")
	n.tenure("status", "webapp/store", "-n", "shop", "--wait", "--healthy", "--timeout", patience.String())

	// Times in RFC 3339 sort as text.
	times := []string{
		read("deployment/store-database", `.status.conditions[?(@.type=="Available")].lastTransitionTime`),
		read("jobs", ".items[0].metadata.creationTimestamp"), read("jobs", ".items[0].status.completionTime"),
		read("deployment/store", ".metadata.creationTimestamp"),
	}
	if !slices.IsSorted(times) || times[0] == "" {
		n.Errorf("the database, the migration and the app came at %q", times)
	}
	if have, want := read("webapp/store", ".status.outputs.address"), "http://"+read("service/store", ".spec.clusterIP"); have != want {
		n.Errorf("the output is %q, want %q", have, want)
	}
	if read("secret/store-settings", ".data.DATABASE_PASSWORD") != read("secret/store-database", ".data.password") {
		n.Error("the app does not have the chart's password")
	}

	n.kubectl("patch", "webapp/store", "-n", "shop", "--type=merge", "-p", `{"spec": {"image": "`+repository+`/etcd:3.7.0-0", "migrate": ["etcd", "--wrong"]}}`)
	n.await(`Job shop/store-migrate-\w+ is not healthy`, "get", "webapp/store", "-n", "shop",
		"-o", `jsonpath={.status.conditions[?(@.type=="Healthy")].message}`)
	if have := read("deployment/store", "..image"); have != repository+"/pause:1" {
		n.Errorf("after a migration that fails, the app has the image %q", have)
	}
	n.kubectl("delete", "webapp/store", "-n", "shop", "--timeout", patience.String())
	n.await(`^$`, "get", "deployments,jobs,secrets,services", "-n", "shop", "-o", "name")
	n.kubectl("label", "namespace", "shop", "tier-")
	n.await("NotFound", "get", "configmap", "settings", "-n", "shop")
}
