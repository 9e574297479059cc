package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenure/tenure/api/v1alpha1"
	"github.com/tenure/tenure/test/harness"
)

func (s *scene) openPage(b *browser, flags ...string) *harness.Process {
	_, port, _ := strings.Cut(freeAddress(s), ":")
	page, err := harness.Start(s.Context(), "stops it", harness.Binary("tenure"),
		append([]string{"ui", "--port", port, "--kubeconfig", s.cluster.Kubeconfig()}, flags...)...)
	s.must(err)
	s.Cleanup(func() { page.Stop() })
	b.post("/url", map[string]any{"url": regexp.MustCompile(`http://\S+`).FindString(page.Output())})
	return page
}

func needsBrowser(t *testing.T) {
	if os.Getenv("TENURE_SCREENSHOTS") == "" {
		t.Skip("run it with make test-ui")
	}
}

func (b *browser) show(view string) { b.evaluate(fmt.Sprintf("location.hash = %q", view)) }

func (b *browser) expectThat(expression, want string) {
	b.Helper()
	if got := b.evaluate(expression); got != want {
		b.Errorf("%s is %s, want %s", expression, got, want)
	}
}

// picture takes one in each theme.
func (b *browser) picture(name string) {
	const background = "getComputedStyle(document.body).backgroundColor"
	for _, theme := range []string{"light", "dark"} {
		before := b.evaluate(background)
		b.screenshot(filepath.Join(os.Getenv("TENURE_SCREENSHOTS"), name+"-"+theme+".png"))
		if b.evaluate(`document.getElementById("theme").click()`); b.evaluate(background) == before {
			b.Error("the theme did not change")
		}
	}
}

const scrollsSideways = `[...document.querySelectorAll("html, section, aside")].some(e => e.scrollWidth > e.clientWidth)`

func TestPage(t *testing.T) {
	needsBrowser(t)
	hub := private(t)
	hub.namespaces("a")
	tenure, err := launch(t.Context(), hub.cluster.OperatorKubeconfig())
	hub.must(err)
	defer tenure.Kill()
	eu, us := hub.newMember("eu-1"), hub.newMember("us-1")
	hub.join(eu, "env=prod", "ring=canary")
	hub.join(us, "env=prod")
	for _, member := range []*scene{eu, us} {
		member.kubectl("", "apply -f ../../examples/fleet/existing.yaml")
	}
	hub.kubectl("", "apply -f ../../examples -f ../../examples/fleet/placement.yaml -f ../../examples/tenants/tenant.yaml "+
		"-f ../../examples/locks -f ../../examples/blueprints")
	// The held stage must have a revision to be held on.
	hub.await("placements.tenure.dev limits", "status.summary.synced", "2")
	hub.patch("placements.tenure.dev limits", `{spec: {policy: {mode: Enforce, takeover: IfNoDiff}}}`)
	hub.apply(placement("network", "targets: {clusters: {names: [hub, eu-1, us-1]}, namespaces: {names: [default, kube-public]}}",
		objects(configMap("proxy", "k: v"))))

	b := hub.startBrowser()
	page := hub.openPage(b)
	b.awaitText("#list", `(?s)baseline\s+✕ NotTakenOver\s+8/9.*AwaitingApproval.*✓ canary`)
	b.awaitText("#totals", `1 Stalled\s+▼ 1 Unhealthy\s+◐ 1 Progressing\s+✓ 3 Ready`)

	// A problem, its address, and a difference at the end of a long value that looks like markup.
	b.click(`[data-key="Placement/baseline hub"]`)
	b.awaitText("#details", `(?s)ConfigMap legacy/settings.*data.logLevel\s+debug\s+info`)
	b.expectThat("location.pathname + location.hash", "/#open=Placement/baseline&on=hub")
	b.post("/refresh", map[string]any{})
	b.awaitText("#details h2", "^Placement/baseline on hub$")
	b.picture("owners")
	const markup = `<img src=x onerror=document.title=1><b>bold</b>`
	long := strings.Repeat("the same ", 40)
	hub.create(in("a", configMap("long", `k: "`+long+markup+`"`)))
	hub.apply(placement("long", `targets: {namespaces: {names: ["@-a"]}}`, objects(configMap("long", `k: "`+long+`declared"`))))
	b.show("open=Placement/long")
	b.awaitText("#details .have mark", "^"+regexp.QuoteMeta(markup)+"$")
	b.awaitText("#details .want mark", "^declared$")
	b.expectThat(`[document.title, document.querySelectorAll("img, b").length, `+
		`performance.getEntriesByType("resource").filter(r => !r.name.startsWith(location.origin)).length]`, "[Tenure 0 0]")

	// Selection and focus outlast a change that moves their row.
	b.show("")
	b.awaitText("#list", "network")
	b.evaluate(`(name => {name.focus(); getSelection().selectAllChildren(name)})(document.querySelector('a[data-key="Placement/network"]'))`)
	hub.patch("placements.tenure.dev network", `{spec: {suspend: true, dependsOn: [{kind: Placement, name: limits}]}}`)
	b.awaitText("#list", `network\s+\S+ \w+\s*suspended`)
	b.expectThat(`[document.activeElement.dataset.key, getSelection().toString().endsWith("network")]`, "[Placement/network true]")
	b.show("open=Placement/limits")
	b.awaitText("#details", `(?s)Rollout of.*AwaitingApproval.*Needed by\s+\S+ Placement/network`)
	b.picture("rollout")
	b.show("open=Placement/network")
	b.awaitText("#details", `(?s)Placement/limits.*History`)
	b.show("open=Placement/limits&on=us-1")
	b.awaitText("#details", `(?s)◔ Held.*Revision \w+, while the rollout of \w+ has not reached it`)
	b.show("open=Placement/limits&on=eu-1")
	b.awaitText("#details .verdict", "^✓ Ready")

	b.show("view=objects")
	b.act("#search", "value", map[string]any{"text": "PROXY kube-public"})
	b.awaitText("#list", `(?s)proxy\s+kube-public\s+eu-1\s+Placement/network\s+✓ Synced\s+✓ Healthy.*3 found`)
	b.show("view=tenants")
	b.click(`#list a[href*="tenant=blue"]`)
	b.awaitText("#list", `(?s)quota\s+blue-ci\s+hub\s+Tenant/blue`)
	b.picture("objects")

	us.cluster.Stop()
	b.show("view=clusters&problems=yes")
	b.awaitText("#list", `us-1\s+✕ Unreachable`)
	b.expectThat(`document.getElementById("notice").innerText`, "")
	tenure.Kill()
	b.awaitText("#notice", `^Out of date since \d.*controller is not running`)
	b.picture("stopped")
	page.Stop()
	b.awaitText("#notice", "has stopped")

	hub.openPage(b, "--as", "alice", "-n", "shop")
	b.awaitText("#list tbody", `^Topology\s+shop/prod[^a-z]+Unhealthy[^a-z]*hub\s*$`)
	b.awaitText("#notice", "cannot tell whether the controller runs")
}

// The statuses are written here, since no machine that runs the tests has room for so many clusters.
func TestPageOfALargeFleetOnAHubThatHangs(t *testing.T) {
	needsBrowser(t)
	const members, owners = 1000, 200
	hub := private(t, "--no-controllers")
	hub.startTenure().Stop()
	var fleet []string
	for i := range members {
		fleet = append(fleet, fmt.Sprintf("m-%d", i))
		hub.create(ofKind("MemberCluster", "name: "+fleet[i]+", labels: {region: r"+strconv.Itoa(i%7)+"}", "kubeconfigSecretRef: {name: none}"))
	}
	for i := range owners {
		status := v1alpha1.OwnerStatus{ObservedGeneration: 1, Summary: &v1alpha1.Summary{}, Conditions: []metav1.Condition{
			{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: "Synced", LastTransitionTime: metav1.Now()},
		}}
		reached := fleet[:30]
		if i%50 == 0 {
			reached = fleet
		}
		for at, name := range reached {
			status.Inventory = append(status.Inventory, v1alpha1.ClusterInventory{Cluster: name, Kinds: []string{"ConfigMap"}})
			if at < v1alpha1.MaxListedClusters {
				status.Clusters = append(status.Clusters, v1alpha1.ClusterSummary{Name: name, Summary: v1alpha1.Summary{Desired: 1, Synced: 1, Healthy: 1}})
			}
		}
		if i == 150 {
			status.Conditions[0].Status, status.Conditions[0].Reason = metav1.ConditionFalse, "Drifted"
			status.Conditions = append(status.Conditions,
				metav1.Condition{Type: v1alpha1.ConditionStalled, Status: metav1.ConditionTrue, Reason: "Drifted", LastTransitionTime: metav1.Now()})
			for at, count := range map[int]int32{20: 400, 29: 1} {
				status.Clusters[at].Problems = count
				status.Problems = append(status.Problems, slices.Repeat([]v1alpha1.Problem{
					{Cluster: fleet[at], Kind: "ConfigMap", Name: "c", Reason: v1alpha1.ReasonDrifted, Message: "It was changed.", FirstSeen: metav1.Now()},
				}, int(min(count, 99)))...)
			}
		}
		owner := &v1alpha1.Placement{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("owner-", i)}}
		hub.must(hub.client.Create(t.Context(), owner))
		owner.Status = status
		hub.must(hub.client.Status().Update(t.Context(), owner))
	}
	b, path := hub.startBrowser(), hub.startProxy()
	hub.openPage(b, "--kubeconfig", path.kubeconfig)
	b.awaitText("#list", `(?s)owner-150.*m-20.*m-29.*\+994 more.*1 to 100 of 200`)
	b.expectThat(scrollsSideways, "false")
	b.click("#problems")
	b.awaitText("#list tbody", `^Placement\s+owner-150[^P]*$`)
	b.click(`a[data-key="Placement/owner-150"]`)
	b.awaitText("#details", `(?s)Problems on m-20.*3 of 400 are shown.*Problems on m-29`)
	b.show("open=Placement/owner-150&on=m-999")
	b.awaitText("#details .verdict", "^✓ Ready")
	b.show("view=clusters&search=region=r3")
	b.awaitText("#list", "1 to 100 of 143")
	b.picture("clusters")

	b.post("/goog/cdp/execute", map[string]any{"cmd": "Emulation.setDeviceMetricsOverride",
		"params": map[string]any{"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": true}})
	for name, view := range map[string]string{"phone": "view=owners", "phone-details": "open=Placement/owner-150"} {
		b.show(view)
		b.awaitText("main", "owner-150")
		b.expectThat(scrollsSideways, "false")
		b.picture(name)
	}

	path.answer(func(*http.Request) bool { return true }, neverAnswer)
	b.awaitText("#notice", `^Out of date since \d.*hub does not answer`)
	path.heal()
	b.awaitText("#notice", "controller is not running")
}
