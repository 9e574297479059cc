package controlplane

func fileFlag(flag, file string) string { return "--" + flag + "=" + keysDir + "/" + file }

func etcdCommand() []string {
	command := []string{
		"etcd", "--data-dir=" + dataDir + "/etcd", "--log-level=warn", "--listen-client-urls=" + storeURL, "--advertise-client-urls=" + storeURL,
		"--listen-peer-urls=" + peerURL, "--initial-advertise-peer-urls=" + peerURL, "--initial-cluster=default=" + peerURL,
	}
	for _, side := range []string{"", "peer-"} {
		command = append(command, "--"+side+"client-cert-auth",
			fileFlag(side+"trusted-ca-file", "etcd-ca.crt"), fileFlag(side+"cert-file", "etcd.crt"), fileFlag(side+"key-file", "etcd.key"))
	}
	return command
}

func (p *Plane) apiServerCommand() []string {
	command := []string{
		"kube-apiserver", "--bind-address=$(BIND_ADDRESS)", "--secure-port=$(API_PORT)", "--authorization-mode=Node,RBAC", "--profiling=false",
		// Pods reach it through the hub's Service, so the "kubernetes" Service gets no endpoints.
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=" + p.Spec.ServiceCIDR,
		fileFlag("tls-cert-file", "apiserver.crt"), fileFlag("tls-private-key-file", "apiserver.key"),
		fileFlag("client-ca-file", p.Credentials.clientAuthority()+".crt"),
		"--etcd-servers=" + storeURL, fileFlag("etcd-cafile", "etcd-ca.crt"), fileFlag("etcd-certfile", "etcd.crt"), fileFlag("etcd-keyfile", "etcd.key"),
		"--service-account-issuer=https://kubernetes.default.svc." + p.Spec.ClusterDomain,
		fileFlag("service-account-key-file", accountsKey), fileFlag("service-account-signing-key-file", accountsKey),
		"--shutdown-watch-termination-grace-period=1s", "--shutdown-send-retry-after",
	}
	if p.Spec.Workloads == nil {
		return command
	}
	return append(command, fileFlag("egress-selector-config-file", egressFile), "--kubelet-preferred-address-types=Hostname",
		fileFlag("kubelet-client-certificate", "etcd.crt"), fileFlag("kubelet-client-key", "etcd.key"),
		// The hub judges these, and has the nodes and the storage classes.
		"--allow-privileged", "--disable-admission-plugins=TaintNodesByCondition,PersistentVolumeClaimResize,DefaultStorageClass")
}

func (p *Plane) controllerManagerCommand() []string {
	// That one writes to the root file system, and there are no nodes to attach to.
	controllers := "--controllers=*,-attachdetach"
	if p.Spec.Workloads != nil {
		// The syncer speaks for nodes and volumes. With no heartbeats to miss, a syncer that is away evicts nothing.
		controllers += ",-nodelifecycle,-persistentvolume-binder,-persistentvolume-expander"
	}
	return []string{
		"kube-controller-manager", "--master=https://127.0.0.1:$(API_PORT)", fileFlag("kubeconfig", controllersKubeconfig),
		"--secure-port=0", "--leader-elect=false", "--use-service-account-credentials", "--kube-api-qps=200", "--kube-api-burst=200",
		controllers, fileFlag("root-ca-file", "ca.crt"), fileFlag("service-account-private-key-file", accountsKey),
	}
}
