package controlplane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"time"

	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/tenure/tenure/api/v1alpha1"
)

// Credentials are the files of a control plane's Secret. Their names are a stored format.
type Credentials map[string][]byte

const (
	// etcd has an authority of its own, so that no user's certificate opens it.
	clusterAuthority, storeAuthority = "ca", "etcd-ca"
	// newClientAuthority signs clients once they have been revoked. The first goes on signing the server, which pods trust.
	newClientAuthority, revocationFile = "client-ca", "revocation"
	accountsKey                        = "accounts.key"
	controllersKubeconfig              = "controllers.kubeconfig"

	authorityLife = 30 * 365 * 24 * time.Hour
	// skew allows for clocks that are behind.
	skew = 10 * time.Minute
)

// Subject is what a control plane's certificates say.
type Subject struct {
	Namespace string
	Spec      v1alpha1.VirtualClusterSpec
	// Revocation replaces the authority that signs clients whenever it has a new value.
	Revocation string
}

// serverName is in the serving certificate, and kubeconfigs check it whatever the address.
func (s Subject) serverName() string { return serviceName + "." + s.Namespace + ".svc" }

func (s Subject) life() time.Duration { return time.Duration(s.Spec.PKIExpireDays) * 24 * time.Hour }

// Expiry is when the certificates run out.
func (c Credentials) Expiry() time.Time {
	if serving, err := cert.ParseCertsPEM(c["apiserver.crt"]); err == nil {
		return serving[0].NotAfter
	}
	return time.Time{}
}

// Revoked returns the last revocation that they have seen.
func (c Credentials) Revoked() string { return string(c[revocationFile]) }

func (c Credentials) owesRevocation(s Subject) bool {
	return s.Revocation != "" && s.Revocation != c.Revoked()
}

func (c Credentials) clientAuthority() string {
	if c[newClientAuthority+".crt"] != nil {
		return newClientAuthority
	}
	return clusterAuthority
}

// StoreClient returns what etcd lets in.
func (c Credentials) StoreClient() (authority, certificate, key []byte) {
	return c[storeAuthority+".crt"], c["etcd.crt"], c["etcd.key"]
}

// RenewAt is in the past if the certificates are missing, revoked, or were made for another pkiExpireDays.
func (c Credentials) RenewAt(s Subject) time.Time {
	serving, err := cert.ParseCertsPEM(c["apiserver.crt"])
	if err != nil || serving[0].NotAfter.Sub(serving[0].NotBefore) != s.life()+skew ||
		c.owesRevocation(s) || s.Spec.Workloads != nil && c["syncer.crt"] == nil {
		return time.Time{}
	}
	return serving[0].NotAfter.Add(-s.life() / 3)
}

// Renewed returns new certificates. The authorities and the key for tokens stay, and are made if there are none.
func (c Credentials) Renewed(s Subject, now time.Time) (Credentials, error) {
	services, err := netip.ParsePrefix(s.Spec.ServiceCIDR)
	if err != nil {
		return nil, err
	}
	next, loopback := Credentials{}, net.IPv4(127, 0, 0, 1)
	maps.Copy(next, c)
	authorities := []string{clusterAuthority, storeAuthority}
	if c.owesRevocation(s) {
		delete(next, newClientAuthority+".crt")
		authorities, next[revocationFile] = append(authorities, newClientAuthority), []byte(s.Revocation)
	}
	for _, name := range authorities {
		if next[name+".crt"] == nil {
			err = errors.Join(err, next.issue(name, "", now, authorityLife, x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true}))
		}
	}
	if next[accountsKey] == nil && err == nil {
		next[accountsKey], err = keyutil.MakeEllipticPrivateKeyPEM()
	}
	client, server := []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	err = errors.Join(err,
		next.issue("etcd", storeAuthority, now, s.life(), x509.Certificate{
			Subject: pkix.Name{CommonName: "etcd"}, ExtKeyUsage: slices.Concat(client, server), IPAddresses: []net.IP{loopback},
		}),
		next.issue("apiserver", clusterAuthority, now, s.life(), x509.Certificate{
			Subject: pkix.Name{CommonName: "kube-apiserver"}, ExtKeyUsage: server, IPAddresses: []net.IP{loopback, services.Masked().Addr().Next().AsSlice()},
			DNSNames: []string{s.serverName(), "localhost", "kubernetes", "kubernetes.default", "kubernetes.default.svc",
				"kubernetes.default.svc." + s.Spec.ClusterDomain},
		}),
		next.issue("controllers", next.clientAuthority(), now, s.life(),
			x509.Certificate{Subject: pkix.Name{CommonName: user.KubeControllerManager}, ExtKeyUsage: client}),
		next.issue("admin", next.clientAuthority(), now, s.life(), x509.Certificate{
			Subject: pkix.Name{CommonName: "admin", Organization: []string{user.SystemPrivilegedGroup}}, ExtKeyUsage: client,
		}))
	if s.Spec.Workloads != nil && err == nil {
		err = next.issue("syncer", next.clientAuthority(), now, s.life(), x509.Certificate{
			Subject: pkix.Name{CommonName: "tenure:syncer", Organization: []string{user.SystemPrivilegedGroup}}, ExtKeyUsage: client,
		})
	}
	if err == nil {
		next[controllersKubeconfig], err = next.kubeconfig(s, "controllers", "controllers", "https://localhost")
	}
	return next, err
}

// issue stores a new key and its certificate under a name. With no authority it signs itself.
func (c Credentials) issue(name, authority string, now time.Time, life time.Duration, draft x509.Certificate) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	draft.NotBefore, draft.NotAfter, draft.BasicConstraintsValid, draft.KeyUsage = now.Add(-skew), now.Add(life), true, x509.KeyUsageDigitalSignature
	signer := tls.Certificate{Leaf: &draft, PrivateKey: key}
	if authority == "" {
		draft.KeyUsage |= x509.KeyUsageCertSign
	} else if signer, err = tls.X509KeyPair(c[authority+".crt"], c[authority+".key"]); err != nil {
		return fmt.Errorf("%[1]s.crt and %[1]s.key are not a key pair", authority)
	}
	encoded, err := x509.CreateCertificate(rand.Reader, &draft, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return err
	}
	c[name+".crt"] = pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: encoded})
	c[name+".key"], err = keyutil.MarshalPrivateKeyToPEM(key)
	return err
}

func (c Credentials) kubeconfig(s Subject, name, holder, server string) ([]byte, error) {
	return clientcmd.Write(clientapi.Config{
		Clusters:  map[string]*clientapi.Cluster{name: {Server: server, TLSServerName: s.serverName(), CertificateAuthorityData: c[clusterAuthority+".crt"]}},
		AuthInfos: map[string]*clientapi.AuthInfo{name: {ClientCertificateData: c[holder+".crt"], ClientKeyData: c[holder+".key"]}},
		Contexts:  map[string]*clientapi.Context{name: {Cluster: name, AuthInfo: name}}, CurrentContext: name,
	})
}
