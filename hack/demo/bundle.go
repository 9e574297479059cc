package main

var bundleStory = []step{
	{"A Bundle installs a CRD and its admission policies, in the versions that the cluster serves", []command{
		do("tenure bundle import --name lamps --component crds=examples/bundle/crds --component admission=examples/bundle/admission "+
			"| kubectl apply --server-side -f -", "bundle.tenure.dev/lamps serverside-applied"),
		see("kubectl get bundles", `lamps +True +5 +5`),
		see("kubectl create -f examples/bundle/lamp.yaml --dry-run=server -o jsonpath='colour={.spec.colour}'", "colour=warm-white"),
		do(`kubectl patch bundle lamps --type merge -p '{"spec":{"components":["crds"]}}'`, "patched"),
		see("kubectl get bundles", `lamps +True +1 +1`),
	}},
}
