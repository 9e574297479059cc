package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/snapshot"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/types"
)

// originKey is written just before a snapshot, so that the file says where it is from and is still a plain one of etcd's.
const originKey = "/tenure.dev/origin"

// Origin is the cluster that a snapshot was taken of. It is a stored format.
type Origin struct {
	Namespace   string    `json:"namespace"`
	Name        string    `json:"name"`
	HomeUID     types.UID `json:"homeUID"`
	ServiceCIDR string    `json:"serviceCIDR"`
	// Kubernetes and Etcd are minor releases.
	Kubernetes int       `json:"kubernetes"`
	Etcd       int       `json:"etcd"`
	Taken      time.Time `json:"taken"`
}

// Save writes a snapshot that only its owner can read. The file appears once it is whole.
func Save(ctx context.Context, address string, keys *tls.Config, origin Origin, file string) error {
	config := clientv3.Config{Context: ctx, Endpoints: []string{"https://" + address}, TLS: keys, Logger: zap.NewNop()}
	etcd, err := clientv3.New(config)
	if err != nil {
		return err
	}
	defer etcd.Close()
	encoded, _ := json.Marshal(origin) // It is plain data.
	reaching, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	if _, err := etcd.Put(reaching, originKey, string(encoded)); err != nil {
		return fmt.Errorf("its etcd does not answer: %w", err)
	}
	_, err = snapshot.SaveWithVersion(ctx, config.Logger, config, file)
	return err
}

// Inspect checks a snapshot, and returns its origin and the file's SHA-256.
func Inspect(name string) (origin Origin, digest string, err error) {
	if digest, err = verify(name); err != nil {
		return origin, "", err
	}
	db, err := bbolt.Open(name, 0, &bbolt.Options{ReadOnly: true, Timeout: time.Second})
	if err != nil {
		return origin, "", fmt.Errorf("%s is not a snapshot of etcd: %w", name, err)
	}
	defer db.Close()
	err = db.View(func(tx *bbolt.Tx) error {
		if revisions := tx.Bucket(schema.Key.Name()); revisions != nil {
			cursor := revisions.Cursor()
			for revision, value := cursor.Last(); revision != nil; revision, value = cursor.Prev() {
				if entry := (&mvccpb.KeyValue{}); proto.Unmarshal(value, entry) == nil && string(entry.Key) == originKey {
					return json.Unmarshal(entry.Value, &origin)
				}
			}
		}
		return fmt.Errorf("%s is a snapshot of etcd, but not one that tenure backup took", name)
	})
	return origin, digest, err
}

// verify compares a snapshot with the hash that it ends in.
func verify(name string) (digest string, err error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	if _, err := io.CopyN(hash, file, max(0, info.Size()-sha256.Size)); err != nil {
		return "", err
	}
	content := hash.Sum(nil)
	trailer, err := io.ReadAll(io.TeeReader(file, hash))
	if err == nil && !bytes.Equal(content, trailer) {
		err = fmt.Errorf("%s is damaged, cut short, compressed or no snapshot: its checksum does not match", name)
	}
	return hex.EncodeToString(hash.Sum(nil)), err
}

// Fits says why a cluster cannot use a snapshot from this origin. Both programs read their own minor release and the one before.
func (o Origin) Fits(cluster Origin, mayBeForeign bool) error {
	follows := func(had, has int) bool { return has == had || has == had+1 }
	switch {
	case !mayBeForeign && (o.Namespace != cluster.Namespace || o.Name != cluster.Name):
		return fmt.Errorf("it is from another cluster, %s/%s; add --foreign if you mean that", o.Namespace, o.Name)
	case !mayBeForeign && o.HomeUID != cluster.HomeUID:
		return fmt.Errorf("it is from another hub, or an earlier namespace %s; add --foreign if you mean that", o.Namespace)
	case o.ServiceCIDR != cluster.ServiceCIDR:
		return fmt.Errorf("it needs a cluster with the serviceCIDR %s", o.ServiceCIDR)
	case !follows(o.Kubernetes, cluster.Kubernetes) || !follows(o.Etcd, cluster.Etcd):
		return fmt.Errorf("it is from Kubernetes 1.%d with etcd 3.%d, and needs a cluster with those or the next minor releases, not 1.%d with 3.%d",
			o.Kubernetes, o.Etcd, cluster.Kubernetes, cluster.Etcd)
	}
	return nil
}
