package model

import (
	"testing"

	authentication "k8s.io/api/authentication/v1"
)

func TestAccountLeavesOutTheSession(t *testing.T) {
	const role = "arn:aws:iam::1:role/tenure"
	session := func(name string) map[string]authentication.ExtraValue {
		return map[string]authentication.ExtraValue{"sessionName": {name}, RoleExtra: {role}}
	}
	for _, c := range []struct {
		user authentication.UserInfo
		want Account
	}{
		{authentication.UserInfo{Username: "team/tenure"}, Account{Name: "team/tenure"}},
		{authentication.UserInfo{Username: "arn:aws:sts::1:assumed-role/tenure/17"}, Account{Name: "arn:aws:sts::1:assumed-role/tenure/", HasSession: true}},
		{authentication.UserInfo{Username: "hub:a-b", Extra: session("a@b")}, Account{Name: "hub:", HasSession: true, Role: role}},
		{authentication.UserInfo{Username: "hub", Extra: session("17")}, Account{Name: "hub"}},
	} {
		if have := AccountOf(c.user); have != c.want {
			t.Errorf("%s: %#v", c.user.Username, have)
		}
	}
}
