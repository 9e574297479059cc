package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenure/tenure/internal/cli/plan"
	"github.com/tenure/tenure/internal/model/marks"
)

var (
	planRounds = flag.Int("plan.rounds", 20, "how many random changes TestPlanIsWhatHappens makes")
	planSeed   = flag.Uint64("plan.seed", 1, "their seed")
)

// gitRepository is a fleet's files. Each has a way to write a random version of it, which is empty to delete it.
type gitRepository struct {
	*rand.Rand
	bundles []string
	files   map[string]string
}

func (r *gitRepository) oneOf(choices ...string) string { return choices[r.IntN(len(choices))] }

func (r *gitRepository) orNone(manifest string) string {
	return r.oneOf(manifest, manifest, manifest, "")
}

func (r *gitRepository) clusters() string {
	return "clusters: " + r.oneOf("{names: [hub]}", "{selector: {matchLabels: {env: a}}}", "{names: [hub], selector: {matchLabels: {env: b}}}")
}

func (r *gitRepository) content(prefix string) string {
	var manifests []string
	for _, name := range []string{"one", "two"} {
		if value := r.oneOf("", "v", "w", "$[[ target.cluster.labels.?env.orValue('none') ]]"); value != "" {
			manifests = append(manifests, configMap(prefix+name, `k: "`+value+`"`))
		}
	}
	return objects(manifests...)
}

func (r *gitRepository) policy() string {
	return "policy: {takeover: Always, " + r.oneOf("", "protect: None", "onRemove: Release") + "}"
}

func ofKind(kind, metadata string, spec ...string) string {
	return fmt.Sprintf("{apiVersion: tenure.dev/v1alpha1, kind: %s, metadata: {%s}, spec: {%s}}", kind, metadata, strings.Join(spec, ", "))
}

var fileWriters = map[string]func(r *gitRepository) string{
	"member": func(r *gitRepository) string {
		return ofKind("MemberCluster", "name: m, labels: {"+r.oneOf("env: a", "env: b", "other: label")+"}", "kubeconfigSecretRef: {name: m}")
	},
	"namespace": func(r *gitRepository) string {
		return `{apiVersion: v1, kind: Namespace, metadata: {name: "@-b", labels: {` + r.oneOf("", `test: "@"`) + "}}}"
	},
	"source": func(r *gitRepository) string {
		return r.orNone(`{apiVersion: v1, kind: ConfigMap, metadata: {name: original, namespace: default, labels: {shared: "` + r.oneOf("yes", "yes", "no") +
			`"}}, data: {k: ` + r.oneOf("v", "w") + "}}")
	},
	"placement": func(r *gitRepository) string {
		return r.orNone(placement("@", "targets: {"+r.clusters()+`, namespaces: {selector: {matchLabels: {test: "@"}}}}`, r.content("p"), r.policy()))
	},
	"for tenants": func(r *gitRepository) string {
		return r.orNone(placement("@-gold", "targets: {"+r.clusters()+", tenants: {selector: {matchLabels: {plan: gold}}}}", r.content("g"), r.policy(),
			`copy: [{apiVersion: v1, kind: ConfigMap, namespace: default, selector: {matchLabels: {shared: "yes"}}}]`))
	},
	"class": func(r *gitRepository) string {
		return ofKind("TenantClass", `name: "@"`, r.content("c"), "namespaceMetadata: {labels: {"+r.oneOf("other: label", `test: "@"`)+"}}")
	},
	"tenant": func(r *gitRepository) string {
		return ofKind("Tenant", `name: "@", labels: {plan: `+r.oneOf("gold", "free")+"}", `className: "@"`, olivia,
			"namespaces: "+r.oneOf(`["@-x"]`, `["@-x", "@-y"]`), "clusters: "+r.oneOf("{names: [hub]}", "{names: [hub, m]}"))
	},
	"other tenant": func(r *gitRepository) string {
		return r.orNone(ofKind("Tenant", `name: "other", labels: {plan: `+r.oneOf("gold", "free")+"}", `namespaces: [other-z]`, r.content("o"), r.policy()))
	},
	"tenant's placement": func(r *gitRepository) string {
		return r.orNone(ofKind("TenantPlacement", `name: "@", namespace: "@-x"`, "serviceAccountName: deployer", r.content("t"), r.policy()))
	},
	"blueprint": func(r *gitRepository) string {
		return ofKind("Blueprint", `name: "@"`, "namespaceSelector: "+r.oneOf("{}", `{matchLabels: {kubernetes.io/metadata.name: "@-a"}}`),
			"resources: [{id: c, template: "+configMap(r.oneOf("made", "renamed"), "k: "+r.oneOf("v", "w"))+"}]")
	},
	"topology": func(r *gitRepository) string {
		return r.orNone(ofKind("Topology", `name: "@", namespace: "@-a"`, `blueprint: "@"`))
	},
	"lock": func(r *gitRepository) string {
		return r.orNone(ofKind("FieldLock", `name: "@"`, r.clusters(), "match: {apiVersion: v1, kind: Service}",
			"immutable: ["+r.oneOf("spec.type", "spec.ports")+"]"))
	},
	"bundle":  func(r *gitRepository) string { return r.orNone(r.oneOf(r.bundles...)) },
	"version": func(r *gitRepository) string { return clusterVersion(r.oneOf("v1.37.2", "v1.37.3")) },
	"virtual": func(r *gitRepository) string { return r.oneOf("", "", virtualCluster("")) },
}

// fleetCensus has the objects of every owner, with nothing that a server or another controller changes.
func fleetCensus(clusters ...*scene) map[string]unstructured.Unstructured {
	all := map[string]unstructured.Unstructured{}
	for _, s := range clusters {
		for key, object := range s.census("deployments.apps", "services", "persistentvolumeclaims", "networkpolicies") {
			content := maps.Clone(object.Object)
			delete(content, "status")
			content["metadata"] = []any{object.GetLabels(), object.GetAnnotations()[marks.AppliedAnnotation], object.GetAnnotations()[marks.OnRemoveAnnotation]}
			encoded, err := json.Marshal(content)
			s.must(err)
			object.SetResourceVersion(marks.Hash(encoded))
			all[s.cluster.Name+" "+key] = object
		}
	}
	return all
}

// Only the files that change are planned, so every other owner has to be found.
func TestPlanIsWhatHappens(t *testing.T) {
	hub := private(t)
	hub.namespaces("a")
	tenure := hub.startTenure()
	member := hub.addMember("m")
	r := &gitRepository{Rand: rand.New(rand.NewPCG(*planSeed, 0)), files: map[string]string{}}
	for _, variant := range []string{widgets, strings.Replace(widgets, "zone:", "region:", 1)} {
		r.bundles = append(r.bundles, hub.tenure(hub.importing("crds", variant)))
	}
	for _, name := range []string{"member", "class", "tenant", "blueprint", "version"} {
		r.files[name] = fileWriters[name](r)
		hub.kubectl(r.files[name], "apply --server-side -f -")
	}
	hub.ready(theTenant)
	hub.kubectl("", "create serviceaccount deployer -n @-x")
	hub.kubectl("", "create rolebinding deployer -n @-x --clusterrole admin --serviceaccount @-x:deployer")
	hub.tenure("status --wait")
	names, before, seen := slices.Sorted(maps.Keys(fileWriters)), fleetCensus(hub, member), map[plan.Action]int{}
	for round := range *planRounds {
		var applied, removed string
		// Each file has its turn, with others at random.
		for _, name := range sets.List(sets.New(names[round%len(names)], r.oneOf(names...), r.oneOf(names...))) {
			next := fileWriters[name](r)
			if next == "" && r.files[name] != "" {
				removed += "---\n" + r.files[name] + "\n"
			} else if next != "" {
				applied += "---\n" + next + "\n"
			}
			r.files[name] = next
		}
		// A plan needs one of Tenure's kinds, or something that an owner reads.
		applied += "---\n" + r.files["member"] + "\n"
		applied = strings.Replace(applied, "---\n"+r.files["member"]+"\n", "", strings.Count(applied, r.files["member"])-1)
		flags := ""
		if removed != "" {
			flags = "--removed " + hub.file(removed)
		}
		result, _ := hub.plan(applied, flags)
		planned := map[string]plan.Action{}
		for _, change := range result.Changes {
			if seen[change.Action]++; change.Cluster != "" {
				planned[change.Cluster+" "+change.Kind+" "+change.Namespace+"/"+change.Name] = change.Action
			}
		}
		// Applied one by one, the files would pass through states that nobody asked about.
		hub.must(stopCleanly(tenure))
		if hub.kubectl(applied, "apply --server-side -f -"); removed != "" {
			hub.kubectl(removed, "delete --wait=false -f -")
		}
		tenure = hub.startTenure()
		hub.eventually(func() error {
			if _, err := hub.tryTenure("status --wait --timeout 10s"); err != nil {
				return fmt.Errorf("round %d: %w\napplied:\n%s\nremoved:\n%s", round, err, applied, removed)
			}
			after := fleetCensus(hub, member)
			if difference := gocmp.Diff(planned, happened(before, after, isOfAnOwner)); difference != "" {
				return fmt.Errorf("round %d, -planned +happened:\n%s\napplied:\n%s\nremoved:\n%s", round, difference, applied, removed)
			}
			before = after
			return nil
		})
	}
	if t.Log(seen); seen[plan.Create]*seen[plan.Update]*seen[plan.Delete]*seen[plan.Release] == 0 || seen[plan.Error]+seen[plan.Blocked] > 0 {
		t.Errorf("the changes were not of every sort, or not all possible: %v", seen)
	}
}

func isOfAnOwner(owner marks.Owner) bool {
	return owner.Kind != "" && owner.Kind != marks.GuardKind && owner.Kind != marks.TenancyKind
}
