package schedule

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestBudgetEndsARenderThatIsTooLargeTooSlowOrNoLongerNeeded(t *testing.T) {
	for name, c := range map[string]struct {
		bytes    int
		wait     time.Duration
		deleted  bool
		mentions string
	}{
		"within":  {bytes: maxTenantBytes, wait: maxTenantTime - time.Second},
		"large":   {bytes: maxTenantBytes + 1, mentions: "32 MiB"},
		"slow":    {wait: maxTenantTime + time.Second, mentions: "10s"},
		"deleted": {deleted: true, mentions: "limit"},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, deleteOwner := context.WithCancel(t.Context())
			defer deleteOwner()
			var b budget
			defer b.start(ctx, true)()
			if time.Sleep(c.wait); c.deleted {
				deleteOwner()
			}
			if err := b.Spend(c.bytes); (err == nil) != (c.mentions == "") || !strings.Contains(fmt.Sprint(err), c.mentions) {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
}
