package controlplane

import (
	"strconv"
	"strings"
)

const auditPolicyFile = "audit-policy.yaml"

// Pods reach the API server at the first address of the range.
const services, kubernetesService = "10.96.0.0/16", "10.96.0.1"

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
rules:
- level: None
  users: [system:apiserver]
- level: Metadata
`

// controllers leaves out those that need nodes or a cloud, which a sandbox has not.
var controllers = []string{
	"clusterrole-aggregation", "deployment", "endpoint", "endpointslice", "garbagecollector", "job", "namespace",
	"persistentvolume-binder", "pv-protection", "pvc-protection", "replicaset", "resourcequota",
	"root-ca-cert-publisher", "serviceaccount", "serviceaccount-token", "statefulset", "daemonset", "cronjob", "disruption", "ttl-after-finished",
}

func (c *cluster) etcdFlags() []string {
	client, peer := url(c.ports.Etcd), url(c.ports.EtcdPeer)
	flags := []string{
		"--data-dir=" + c.file("etcd"),
		"--listen-client-urls=" + client, "--advertise-client-urls=" + client,
		"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
		"--unsafe-no-fsync", "--log-level=error",
	}
	for _, prefix := range []string{"--", "--peer-"} {
		flags = append(flags, prefix+"client-cert-auth", prefix+"trusted-ca-file="+c.file("etcd-ca.crt"),
			prefix+"cert-file="+c.file("etcd.crt"), prefix+"key-file="+c.file("etcd.key"))
	}
	return flags
}

func (c *cluster) apiServerFlags() []string {
	flags := []string{
		"--bind-address=" + loopback, "--secure-port=" + strconv.Itoa(c.ports.APIServer),
		// Endpoints may not hold a loopback address, so the "kubernetes" Service gets none.
		"--advertise-address=" + loopback, "--endpoint-reconciler-type=none",
		"--tls-cert-file=" + c.file("apiserver.crt"), "--tls-private-key-file=" + c.file("apiserver.key"),
		"--client-ca-file=" + c.file("ca.crt"), "--anonymous-auth=false", "--authorization-mode=Node,RBAC",
		"--etcd-servers=" + url(c.ports.Etcd), "--etcd-cafile=" + c.file("etcd-ca.crt"),
		"--etcd-certfile=" + c.file("etcd.crt"), "--etcd-keyfile=" + c.file("etcd.key"),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.file("accounts.key"), "--service-account-signing-key-file=" + c.file("accounts.key"),
		"--service-cluster-ip-range=" + services,
	}
	// With no node, nothing routes a Service's address, and a call to a webhook there would leave the machine.
	if !c.HasNode {
		flags = append(flags, "--enable-aggregator-routing")
	}
	if c.Audit {
		flags = append(flags, "--audit-policy-file="+c.file(auditPolicyFile), "--audit-log-path="+c.file("audit.log"), "--audit-log-maxsize=0")
	}
	return append(flags, c.APIServerFlags...)
}

func (c *cluster) controllerManagerFlags() []string {
	kubeconfig := controllersKubeconfig
	if c.SingleIdentity {
		kubeconfig = singleIdentityKubeconfig
	}
	return []string{
		"--kubeconfig=" + c.file(kubeconfig),
		"--use-service-account-credentials=" + strconv.FormatBool(!c.SingleIdentity),
		"--controllers=" + strings.Join(controllers, ","),
		"--secure-port=0", "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=500",
		"--root-ca-file=" + c.file("ca.crt"), "--service-account-private-key-file=" + c.file("accounts.key"),
		"--flex-volume-plugin-dir=" + c.file("flex-volumes"),
	}
}
