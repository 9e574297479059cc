package main

var tenantStory = []step{
	{"A tenant's owner makes his own namespace, and it comes with the baseline", []command{
		do("kubectl apply -f examples/tenants/tenant.yaml", "blue created"),
		see("kubectl get tenant blue", `blue +True +1 +3`),
		do("tenure --as bob namespace create blue-dev --tenant blue --timeout 1m", "^namespace/blue-dev created"),
		see("kubectl --as bob -n blue-dev get resourcequotas,networkpolicies -o name", `(?s)quota.*same-tenant-only`),
	}},
	{"He cannot leave his prefix, loosen pod security or delete the baseline", []command{
		refused("tenure --as bob namespace create red-dev --tenant blue", "start with blue-"),
		refused("kubectl --as bob label namespace blue-dev pod-security.kubernetes.io/enforce=privileged --overwrite", "do not let you set the label"),
		refused("kubectl --as bob -n blue-dev delete networkpolicy same-tenant-only", "managed by Tenant/blue"),
	}},
	{"He replicates a Secret within his tenant, and the copies are protected too", []command{
		do("kubectl --as bob apply -f examples/tenants/replicate.yaml", "tenantplacement.tenure.dev/api-key created"),
		see("kubectl --as bob -n blue-ci get tenantplacements", `api-key +True +deployer +1 +1`),
		refused("kubectl --as bob -n blue-dev delete secret api-key", "managed by TenantPlacement/blue-ci/api-key"),
	}},
	{"Deleting the Tenant takes his access and keeps the data", []command{
		do("kubectl delete tenant blue", "deleted"),
		{line: "kubectl --as bob -n blue-dev get secrets", shows: "Forbidden", fails: true, repeats: true},
		see("kubectl -n blue-dev get secrets,resourcequotas -o name", `(?s)api-key.*quota`),
	}},
}
