package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/tenure/tenure/test/harness"
)

func (s *scene) openPage(b *browser, flags ...string) *harness.Process {
	page, err := harness.Start(s.Context(), "stops it", harness.Binary("tenure"), append([]string{"ui", "--kubeconfig", s.cluster.Kubeconfig()}, flags...)...)
	s.must(err)
	s.Cleanup(func() { page.Stop() })
	b.post("/url", map[string]any{"url": regexp.MustCompile(`http://\S+`).FindString(page.Output())})
	return page
}

func TestPage(t *testing.T) {
	pictures := os.Getenv("TENURE_SCREENSHOTS")
	if pictures == "" {
		t.Skip("run it with make test-ui")
	}
	hub := private(t)
	hub.startTenure()
	eu, us := hub.newMember("eu-1"), hub.newMember("us-1")
	hub.join(eu, "env=prod", "ring=canary")
	hub.join(us, "env=prod")
	for _, member := range []*scene{eu, us} {
		member.kubectl("", "apply -f ../../examples/fleet/existing.yaml")
	}
	hub.kubectl("", "apply -f ../../examples -f ../../examples/fleet/placement.yaml -f ../../examples/tenants/tenant.yaml "+
		"-f ../../examples/locks -f ../../examples/blueprints")
	hub.patch("placements.tenure.dev limits", `{spec: {policy: {mode: Enforce, takeover: IfNoDiff}}}`)
	hub.apply(placement("network", "targets: {clusters: {names: [hub, eu-1, us-1]}, namespaces: {names: [default, kube-public]}}",
		objects(configMap("proxy", "k: v"))))

	b := hub.startBrowser()
	page := hub.openPage(b)
	b.awaitText("#grid", `(?s)hub\s+eu-1\s+us-1.*baseline\s+✕ NotTakenOver\s+✕ 8/9.*AwaitingApproval.*✓ canary`)
	b.awaitText("#totals", `1 Stalled\s+◐ 1 Progressing\s+✓ 4 Ready`)
	b.click(`[id="Placement baseline on hub"]`)
	b.awaitText("#details", `(?s)ConfigMap legacy/settings.*data.logLevel\s+debug\s+info`)
	b.screenshot(filepath.Join(pictures, "light.png"))
	const background = "getComputedStyle(document.body).backgroundColor"
	light := b.evaluate(background)
	if b.click("#theme"); b.evaluate(background) == light {
		hub.Error("the theme did not change")
	}
	b.screenshot(filepath.Join(pictures, "dark.png"))

	const markup = `<img src=x onerror=document.title=1><b>bold</b>`
	hub.patch("configmaps legacy/settings", `{data: {logLevel: "`+markup+`"}}`)
	b.awaitText("#details .have", "^"+regexp.QuoteMeta(markup)+"$")
	if found := b.evaluate(`[document.title, document.querySelectorAll("img, b").length, ` +
		`performance.getEntriesByType("resource").filter(r => !r.name.startsWith(location.href)).length]`); found != "[Tenure 0 0]" {
		hub.Errorf("title, injected elements and outside requests: %s", found)
	}

	b.act("#search", "value", map[string]any{"text": "LEGACY"})
	b.awaitText("#grid tbody", `^Placement\s+baseline[^a-z]+NotTakenOver[^a-z]*$`)
	us.cluster.Stop()
	b.awaitText("#grid thead", `us-1\s+✕ Unreachable`)
	page.Stop()
	b.awaitText("#notice", "has stopped")

	hub.openPage(b, "--as", "alice", "-n", "shop")
	b.awaitText("#grid tbody", `^Topology\s+shop/prod[^a-z]+Ready[^a-z]*$`)
}
