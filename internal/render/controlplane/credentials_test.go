package controlplane

import (
	"bytes"
	"crypto/x509"
	"errors"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"

	"github.com/tenure/tenure/api/v1alpha1"
)

func TestCertificatesAreRenewedInTimeUnderTheSameAuthority(t *testing.T) {
	const day = 24 * time.Hour
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	subject := Subject{Namespace: "plane", Spec: v1alpha1.VirtualClusterSpec{ClusterDomain: "example.test", ServiceCIDR: "10.8.0.7/24", PKIExpireDays: 30}}
	first, err := Credentials(nil).Renewed(subject, start)
	if err != nil {
		t.Fatal(err)
	}
	due := first.RenewAt(subject)
	if !due.Equal(start.Add(20*day)) || !first.Expiry().Equal(start.Add(30*day)) {
		t.Errorf("due at %s, expiring at %s", due, first.Expiry())
	}
	second, err := first.Renewed(subject, due)
	if err != nil || !bytes.Equal(first[accountsKey], second[accountsKey]) {
		t.Fatalf("the key for tokens changed, or: %v", err)
	}
	for _, c := range []struct {
		certificate, authority, host string
		valid                        bool
	}{
		{"apiserver", "ca", "api.plane.svc", true}, {"apiserver", "ca", "10.8.0.1", true}, {"apiserver", "ca", "kubernetes.default.svc.example.test", true},
		{"admin", "ca", "", true}, {"etcd", "etcd-ca", "127.0.0.1", true}, {"admin", "etcd-ca", "", false}, {"etcd", "ca", "", false},
	} {
		roots, rootsErr := cert.NewPoolFromBytes(first[c.authority+".crt"])
		leaves, leafErr := cert.ParseCertsPEM(second[c.certificate+".crt"])
		if err := errors.Join(rootsErr, leafErr); err != nil {
			t.Fatal(err)
		}
		_, err := leaves[0].Verify(x509.VerifyOptions{Roots: roots, DNSName: c.host, CurrentTime: start.Add(45 * day),
			KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}})
		if (err == nil) != c.valid {
			t.Errorf("%+v: %v", c, err)
		}
	}
	if subject.Spec.PKIExpireDays = 31; second.RenewAt(subject).After(start) {
		t.Error("a new pkiExpireDays is not due at once")
	}
}
