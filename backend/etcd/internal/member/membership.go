package member

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"go.etcd.io/bbolt"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/fileutil"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/pkg/v3/pbutil"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/etcd/server/v3/storage/wal/walpb"
)

// checkMembership refuses data on which a lone member would never become the leader.
// etcd takes the member's ID from the write-ahead log and the cluster's members from
// the database, and would wait without a word for their votes.
func checkMembership(dir string, db *bbolt.DB) error {
	members, applied, err := readMembers(db)
	if err != nil || len(members) == 0 && !applied { // the first start has not got far
		return err
	}
	logDir := datadir.ToWALDir(dir)
	if !wal.Exist(logDir) {
		return errors.New("it has a database but no write-ahead log, as when a snapshot is copied into place; " + restoreRemedy)
	}
	self, err := readMemberID(logDir)
	switch {
	case err != nil:
		return fmt.Errorf("read its write-ahead log: %w; %s", err, damageRemedy)
	case !slices.Contains(members, self.String()):
		return errors.New("its database does not list its own member, as after a restore by etcdctl 3.4; " + restoreRemedy)
	case len(members) > 1:
		return fmt.Errorf("its database lists a cluster of %d members, and the embedded etcd runs alone; "+
			"connect to that cluster instead, or %s", len(members), restoreRemedy)
	}
	return nil
}

// readMembers returns the IDs of the cluster's members, and whether the database
// records that any entry of the log was applied to it.
func readMembers(db *bbolt.DB) (members []string, applied bool, err error) {
	err = db.View(func(tx *bbolt.Tx) error {
		meta := tx.Bucket(schema.Meta.Name())
		applied = meta != nil && len(bytes.Trim(meta.Get(schema.MetaConsistentIndexKeyName), "\x00")) > 0
		bucket := tx.Bucket(schema.Members.Name())
		if bucket == nil {
			return nil
		}
		return bucket.ForEach(func(id, _ []byte) error {
			members = append(members, string(id))
			return nil
		})
	})
	return members, applied, err
}

// readMemberID reads the start of one file of the log. Each begins with a checksum
// and the member's ID.
func readMemberID(logDir string) (types.ID, error) {
	names, err := logFiles(logDir)
	if err != nil {
		return 0, err
	}
	file, err := os.Open(filepath.Join(logDir, names[0]))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	records := wal.NewDecoder(fileutil.NewFileReader(file))
	for {
		var record walpb.Record
		if err := records.Decode(&record); err != nil {
			return 0, err
		}
		switch record.GetType() {
		case wal.CrcType:
			records.UpdateCRC(record.GetCrc())
		case wal.MetadataType:
			var metadata pb.Metadata
			pbutil.MustUnmarshalMessage(&metadata, record.Data)
			return types.ID(metadata.GetNodeID()), nil
		}
	}
}
