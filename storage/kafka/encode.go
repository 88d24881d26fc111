package kafka

import (
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kmsg"

	"shoal/storage"
)

const (
	// produceBytes keeps a batch well under the 1 MB that a broker takes by default.
	produceBytes = 512 << 10
	// compressFrom is the size of batch from which compression pays.
	compressFrom = 1 << 10
	// recordOverhead is about what a record takes beside its key and value.
	recordOverhead = 12
)

// encodeBatch returns the first of some records as a produce request has them, and the rest.
func encodeBatch(share []*storage.Record, compressible bool) (encoded []byte, rest []*storage.Record) {
	count, size := 1, weight(share[0])
	for ; count < len(share) && size+weight(share[count]) <= produceBytes; count++ {
		size += weight(share[count])
	}
	now := time.Now().UnixMilli()
	batch := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: batchMagic, LastOffsetDelta: int32(count - 1), FirstTimestamp: now, MaxTimestamp: now,
		ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, NumRecords: int32(count), Records: make([]byte, 0, size+count*recordOverhead),
	}
	var body []byte
	for i, source := range share[:count] {
		record := kmsg.Record{OffsetDelta: int32(i), Value: source.Value}
		if len(source.Key) > 0 {
			record.Key = source.Key
		}
		body = record.AppendTo(body[:0]) // after a length of zero: the true one is known only now
		batch.Records = append(binary.AppendVarint(batch.Records, int64(len(body)-1)), body[1:]...)
	}
	if compressible && size >= compressFrom {
		batch.Attributes, batch.Records = int16(compress.Snappy), xerial.Encode(nil, batch.Records)
	}
	const sizeBytes, headBytes = 4, 61
	batch.Length = int32(headBytes + len(batch.Records) - batchLengthEnd)
	encoded = batch.AppendTo(binary.BigEndian.AppendUint32(make([]byte, 0, sizeBytes+headBytes+len(batch.Records)), uint32(headBytes+len(batch.Records))))
	binary.BigEndian.PutUint32(encoded[sizeBytes+checksumEnd-4:], crc32.Checksum(encoded[sizeBytes+checksumEnd:], castagnoli))
	return encoded, share[count:]
}
