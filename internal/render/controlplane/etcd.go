package controlplane

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"

	"github.com/tenure/tenure/api/v1alpha1"
)

// etcdTags has the official image of each minor release of etcd 3. Running clusters get a change here.
var etcdTags = map[int]string{5: "3.5.24-0", 6: "3.6.5-0", 7: "3.7.0-0"}

var etcdTag = regexp.MustCompile(`:v?3\.([0-9]{1,2})(\.[^/@]*)?(@|$)`)

// EtcdOfImage returns the minor release that an image's tag names, or 0.
func EtcdOfImage(image string) (minor int) {
	if found := etcdTag.FindStringSubmatch(image); found != nil {
		minor, _ = strconv.Atoi(found[1]) // They are digits.
	}
	return minor
}

// IsOpaque is true for an image of etcd that names no release, such as a bare digest.
func IsOpaque(image string) bool { return image != "" && EtcdOfImage(image) == 0 }

// EtcdOf returns the minor release of etcd that a ClusterVersion asks for. The default follows kubeadm.
func EtcdOf(version v1alpha1.ClusterVersionSpec) int {
	switch given, kubernetes := EtcdOfImage(version.Etcd.Image), MinorOf(version.KubernetesVersion); {
	case given != 0:
		return given
	case kubernetes < 34:
		return 5
	case kubernetes < 37:
		return 6
	}
	return 7
}

// unrecordedEtcd is the default of the releases that kept no record. Their data cannot go back to 3.6.
func unrecordedEtcd(kubernetes int) int {
	if kubernetes < 34 {
		return 5
	}
	return 7
}

// EtcdToward is EtcdOf for data that exists. An image that names no release is taken for the data's.
func (r Record) EtcdToward(version v1alpha1.ClusterVersionSpec) int {
	if IsOpaque(version.Etcd.Image) && r.Etcd != 0 {
		return r.Etcd
	}
	return EtcdOf(version)
}

// KeepingEtcdImage remembers the running image once its ClusterVersion asks for a later release, since a hub may be unable to pull the official one.
func (r Record) KeepingEtcdImage(version v1alpha1.ClusterVersionSpec, running string) Record {
	if r.Etcd != 0 && r.EtcdToward(version) > r.Etcd && EtcdOfImage(running) == r.Etcd {
		r.EtcdImage = running
	}
	return r
}

// ServedBy remembers an image that names no release, since it may have taken the data further than the record knows.
func (r Record) ServedBy(version v1alpha1.ClusterVersionSpec, image string) Record {
	if r.EtcdImage = ""; IsOpaque(image) {
		r.EtcdImage = image
	}
	return r.KeepingEtcdImage(version, image)
}

// etcd returns the component for a minor release. An image of another one gives way to the remembered or the official image.
func (p *Plane) etcd() (v1alpha1.Component, string) {
	component, minor := p.Version.Etcd, cmp.Or(p.Record.runningEtcd(), EtcdOf(p.Version))
	if !IsOpaque(component.Image) && EtcdOf(p.Version) != minor {
		if component.Image = ""; minor == p.Record.Etcd {
			component.Image = p.Record.EtcdImage
		}
	}
	return component, cmp.Or(etcdTags[minor], fmt.Sprintf("3.%d.0-0", minor))
}
