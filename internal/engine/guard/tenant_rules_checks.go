package guard

import (
	"github.com/tenure/tenure/internal/model"
	"github.com/tenure/tenure/internal/model/cel"
)

var (
	requestKind = cel.Code("request.kind.kind")
	isPod       = cel.Code(`(request.kind.kind == "Pod")`)
	// byPlatform is true for a pod that one of Kubernetes' controllers makes, from a template that was checked.
	byPlatform = cel.Code("($1 && ($2))", isPod, isPlatform)

	podKinds   = []string{"Pod", "PodTemplate", "ReplicationController", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob"}
	routeKinds = []string{"HTTPRoute", "GRPCRoute", "TLSRoute"}
)

func field(index int) cel.Expr { return cel.Code("string(dyn(variables).row[$1])", cel.Int(index)) }

func words(index int) cel.Expr { return cel.Code(`$1.split(" ")`, field(index)) }

// ruleCheck is one rule, for some kinds.
type ruleCheck struct {
	name  string
	field int
	kinds []string
	// offenders yields the texts in o that the rule does not allow. Over names the variable with each o: the new one, and any old one.
	over, offenders cel.Expr
	// what and ifEmpty complete "do not allow ...".
	rule, what, ifEmpty string
}

func notListed(texts cel.Expr, index int) cel.Expr {
	return cel.Code(`$1.filter(x, x == "" || !(x in $2))`, texts, words(index))
}

// subjects are what the checks run over. An old pod template excuses nothing once it changes, as it is about to make new pods.
func subjects() []variable {
	return []variable{
		{"objects", cel.Code("oldObject == null ? [dyn(object)] : [dyn(object), dyn(oldObject)]")},
		{"pods", cel.Code(`$1 ? dyn(dyn(variables).objects.map(o, o.spec)) : dyn([dyn(variables).objects.map(o,
  $2 == "CronJob" ? o.spec.jobTemplate.spec.template : $2 == "PodTemplate" ? o.template : o.spec.template)].map(t,
    size(t) == 2 && t[0] == t[1] ? [] : [t[0].spec])[0])`, isPod, requestKind)},
	}
}

// ruleChecks takes a condition under which what a node selector lacks will be filled in.
func ruleChecks(defaults model.Defaults, isFilled cel.Expr) []ruleCheck {
	objects, pods := cel.Code("dyn(variables).objects"), cel.Code("dyn(variables).pods")
	classesOf := func(claims cel.Expr, unset string) cel.Expr {
		return cel.Code(`dyn($1.map(c, [$3.orValue($4.orValue($2)), $4.orValue($3.orValue($2))].map(n,
  string(n).replace(" ", "?")).join(" ")).join(" ").split(" "))`, claims, cel.Text(unset),
			cel.Code(`c.?metadata.?annotations[?"volume.beta.kubernetes.io/storage-class"]`), cel.Code("c.?spec.?storageClassName"))
	}
	storage := func(name string, kinds []string, over, claims cel.Expr, unset string) ruleCheck {
		offenders := cel.Code("(size($1) == 0 ? [] : $2)", claims, notListed(classesOf(claims, unset), storageClassesField))
		return ruleCheck{name, storageClassesField, kinds, over, offenders, "storageClasses", "the storage class", "a claim with no storage class"}
	}
	hosts := func(name string, kinds []string, named cel.Expr) ruleCheck {
		offenders := cel.Code(`dyn($1).filter(h, h == "" || !$2.exists(a, a == h || a.startsWith("*.") && h.endsWith(a.substring(1))))`,
			named, words(hostnamesField))
		return ruleCheck{name, hostnamesField, kinds, objects, offenders, "hostnames", "the hostname", "a rule, backend, TLS entry or route with no hostname"}
	}
	// A node that is named skips the scheduler, and with it the taints.
	namedNode := func(name string, index int) ruleCheck {
		offenders := cel.Code(`o.?nodeName.orValue("") == "" || $1 ? [] : [o.nodeName]`, byPlatform)
		return ruleCheck{name + "AndNode", index, podKinds, pods, offenders, name, "the nodeName", ""}
	}
	return []ruleCheck{
		{"images", registriesField, podKinds, pods, foreignImages, "registries", "the image", "a container with no image"},
		{"priority", priorityClassesField, podKinds, pods,
			notListed(cel.Code(`[o.?priorityClassName.orValue("")].filter(x, x != "" && x != $1)`, cel.Text(defaults.PriorityClass)), priorityClassesField),
			"priorityClasses", "the priority class", ""},
		{"runtime", runtimeClassesField, podKinds, pods,
			notListed(cel.Code(`[o.?runtimeClassName.orValue("")].filter(x, x != "")`), runtimeClassesField), "runtimeClasses", "the runtime class", ""},
		{"selector", nodeSelectorField, podKinds, pods, cel.Code(`$1.filter(pair, [pair.split("=")].exists(p,
  o.?nodeSelector[?p[0]].orValue($2 ? p[1] : " ") != p[1]))`, words(nodeSelectorField), isFilled),
			"nodeSelector", "a pod whose nodeSelector lacks", ""},
		{"tolerations", tolerationsField, podKinds, pods, notListed(cel.Code(`o.?tolerations.orValue([]).map(t, t.?key.orValue("")).filter(k,
  !(k in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"]) && !(k.startsWith("node.kubernetes.io/") && $1))`, byPlatform), tolerationsField),
			"tolerations", "a toleration of", "a toleration of every taint"},
		namedNode("nodeSelector", nodeSelectorField), namedNode("tolerations", tolerationsField),
		storage("volumes", podKinds, pods,
			cel.Code("o.?volumes.orValue([]).filter(v, has(v.ephemeral)).map(v, v.ephemeral.volumeClaimTemplate)"), defaults.StorageClass),
		storage("claimTemplates", []string{"StatefulSet"}, objects, cel.Code("o.spec.?volumeClaimTemplates.orValue([])"), defaults.StorageClass),
		// The server has filled in its default by now.
		storage("claim", []string{"PersistentVolumeClaim"}, objects, cel.Code("[o]"), ""),
		{"type", serviceTypesField, []string{"Service"}, objects,
			notListed(cel.Code(`[o.spec.?type.orValue("ClusterIP")]`), serviceTypesField), "serviceTypes", "the type", ""},
		{"addresses", externalIPsField, []string{"Service"}, objects, cel.Code(`o.spec.?externalIPs.orValue([]).filter(ip, ![$1].exists(a,
  $2.exists(r, r != "" && r.split("-")[0] <= a && a <= r.split("-")[1])))`, sortableAddress(cel.Code("string(ip)")), words(addressRangesField)),
			"externalIPs", "the external IP", ""},
		{"ingressClass", ingressClassesField, []string{"Ingress"}, objects, notListed(cel.Code(`[
  o.metadata.?annotations[?"kubernetes.io/ingress.class"].orValue(o.?spec.?ingressClassName.orValue("")),
  o.?spec.?ingressClassName.orValue(o.metadata.?annotations[?"kubernetes.io/ingress.class"].orValue(""))]`), ingressClassesField),
			"ingressClasses", "the ingress class", "an Ingress with no class"},
		hosts("ingressHosts", []string{"Ingress"}, cel.Code(`o.?spec.?rules.orValue([]).map(r, string(r.?host.orValue(""))) +
  (o.?spec.?defaultBackend.hasValue() ? [""] : []) +
  (size(o.?spec.?tls.orValue([])) == 0 ? [] : o.spec.tls.map(t, dyn(t.?hosts.orValue([])).join(" ")).join(" ").split(" "))`)),
		// A route that has only Services for parents is a mesh's, and claims no hostname.
		hosts("routeHosts", routeKinds, cel.Code(`size(o.?spec.?hostnames.orValue([])) > 0 ? o.spec.hostnames :
  size(o.?spec.?parentRefs.orValue([])) > 0 &&
  o.spec.parentRefs.all(p, p.?kind.orValue("") == "Service" && p.?group.orValue("?") in ["", "core"]) ? [] : [""]`)),
		// A ListenerSet adds to a Gateway that may be shared, so there a listener with no hostname would take what is others'.
		hosts("listenerHosts", []string{"Gateway", "ListenerSet"}, cel.Code(`o.?spec.?listeners.orValue([]).filter(l,
  has(l.hostname) || $1 == "ListenerSet" && l.?protocol.orValue("") in ["HTTP", "HTTPS", "TLS"]).map(l, l.?hostname.orValue(""))`, requestKind)),
	}
}

var images = cel.Code(`(o.?containers.orValue([]) + o.?initContainers.orValue([]) + o.?ephemeralContainers.orValue([])).map(c,
    string(c.?image.orValue(""))) + o.?volumes.orValue([]).filter(v, has(v.image)).map(v, string(v.image.?reference.orValue("")))`)

// foreignImages reads a name as a runtime does: the first segment is a host only if it has a dot, a colon or a capital, or is localhost.
var foreignImages = cel.Code(`($1).filter(image, image.contains("..") || ![image.split("@")[0].split("/", 2)].map(p,
  size(p) == 2 && (p[0] == "localhost" || p[0].matches("[.:A-Z]")) ? [p[0].lowerAscii(), p[1]] : ["docker.io", p.join("/")]).map(p,
    (p[0] in ["docker.io", "index.docker.io"] ? (p[1].contains("/") ? "docker.io/" : "docker.io/library/") : p[0] + "/") + p[1].split(":")[0] + "/"
  ).exists(name, $2.exists(r, r != "" && name.startsWith(r + "/"))))`, images, words(registriesField))

func (c ruleCheck) variable() variable {
	return variable{c.name, cel.Code(`[dyn($1.map(o, dyn($2)))].map(f, size(f) == 0 ? [] : dyn(f[0].filter(x, size(f) == 1 || !(x in f[1]))))[0]`,
		c.over, c.offenders)}
}
