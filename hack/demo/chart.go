package main

const showGreeting = " -n greeter get deployment greeter -o jsonpath='{..env[0].value}'"

var chartStory = []step{
	{"A Helm chart becomes guarded objects, and status tells in sync from healthy: no pod runs here", []command{
		do("tenure chart import examples/chart --name greeter -n greeter | kubectl apply --server-side -f -",
			"placement.tenure.dev/greeter serverside-applied"),
		see("tenure status placement/greeter", `(?s)Ready, 2/2 synced.*not healthy: 1 of 2.*chart greeter 1.0.0`),
		do("kubectl -n greeter create rolebinding alice --clusterrole admin --user alice", "created"),
		see("kubectl --as alice -n greeter auth can-i delete deployments", "yes"),
		refused("kubectl --as alice -n greeter delete deployment greeter", "managed by Placement/greeter"),
	}},
	{"The same chart goes to each member, with values of its own", []command{
		do(`kubectl patch placement greeter --type merge -p '{"spec":{"targets":{"clusters":{"names":["hub","eu-1","us-1"]}},`+
			`"overrides":[{"values":{"greeter":{"greeting":"hello from $[[ target.cluster.name ]]"}}}]}}'`, "patched"),
		see("kubectl --context eu-1"+showGreeting, "^hello from eu-1$"),
		see("kubectl --context us-1"+showGreeting, "^hello from us-1$"),
	}},
}
