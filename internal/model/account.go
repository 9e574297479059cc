package model

import (
	"regexp"
	"strings"

	authentication "k8s.io/api/authentication/v1"
)

// Account is how a cluster's policies recognise Tenure.
type Account struct {
	// Name is the user's. Where each session has a name of its own, it is the part that they all start with.
	Name       string
	HasSession bool
	// Role, if set, must also be the user's extra RoleExtra.
	Role string
}

// RoleExtra is where EKS says which IAM role a user has assumed.
const RoleExtra = "canonicalArn"

var assumedRole = regexp.MustCompile(`^(arn:aws[-a-z]*:sts::\d+:assumed-role/[^/]+/)[^/]+$`)

// AccountOf leaves out of a user what changes each time that they sign in.
func AccountOf(user authentication.UserInfo) Account {
	if match := assumedRole.FindStringSubmatch(user.Username); match != nil {
		return Account{Name: match[1], HasSession: true}
	}
	if session, role := user.Extra["sessionName"], user.Extra[RoleExtra]; len(session) == 1 && len(role) == 1 {
		// The name has a dash where the session has an at sign, unless it was mapped as it is.
		for _, written := range []string{session[0], strings.ReplaceAll(session[0], "@", "-")} {
			if start, _, found := strings.Cut(user.Username, written); found && written != "" {
				return Account{Name: start, HasSession: true, Role: role[0]}
			}
		}
	}
	return Account{Name: user.Username}
}

func (a Account) String() string {
	if a.HasSession {
		return a.Name + "*"
	}
	return a.Name
}
