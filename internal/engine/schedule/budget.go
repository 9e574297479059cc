package schedule

import (
	"context"
	"fmt"
	"time"
)

// Limits on one owner's render for one cluster. Tenants write TenantPlacements and Topologies, so those get less.
const (
	maxTenantBytes, maxTenantTime = 32 << 20, 10 * time.Second
	maxRenderBytes, maxRenderTime = 512 << 20, 5 * time.Minute
	// bytesPerObject stands for the bookkeeping of an object, also one that shares its content.
	bytesPerObject = 256
)

// budget is what a render may take.
type budget struct {
	ctx              context.Context
	spent, most      int
	patience         time.Duration
	gaveUp, timedOut bool
}

func (b *budget) start(ctx context.Context, isTenants bool) (stop func()) {
	if b.most, b.patience = maxRenderBytes, maxRenderTime; isTenants {
		b.most, b.patience = maxTenantBytes, maxTenantTime
	}
	b.ctx, stop = context.WithTimeout(ctx, b.patience)
	return stop
}

func (b *budget) Spend(bytes int) error {
	if b.spent += bytes; b.spent > b.most {
		return fmt.Errorf("its objects are larger together than the limit of %d MiB", b.most>>20)
	}
	if b.timedOut = b.ctx.Err() != nil; b.timedOut {
		return fmt.Errorf("rendering takes longer than the limit of %s", b.patience)
	}
	return nil
}
