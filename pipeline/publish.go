package pipeline

import (
	"cmp"
	"context"

	"shoal/pipeline/cores"
	"shoal/pipeline/ingest"
	"shoal/schemas"
	"shoal/storage"
)

// Receive takes the events of a request. They are durable when it returns and, with wait, visible.
func (n *Node) Receive(ctx context.Context, request ingest.Request, wait bool) (receipt schemas.Receipt, err error) {
	var batch *ingest.Batch
	var bySource map[string][]storage.Record
	decode := func() {
		batch, receipt = n.Gate.Admit(request)
		bySource = ingest.Batches{batch}.RecordsBySource()
	}
	if n.router.Flooding(cmp.Or(request.Source, schemas.DefaultSource)) {
		cores.Behind(decode)
	} else {
		decode()
	}
	queues, err := n.route(ctx, bySource)
	for queue, records := range queues {
		err = cmp.Or(err, n.append(ctx, queue, records))
	}
	if err != nil {
		return receipt, err
	}
	ingest.Batches{batch}.Release()
	n.Monitor.Received(receipt)
	for queue := range queues {
		if wait && err == nil {
			err = n.consuming(ctx, queue, nil)
		}
	}
	return receipt, err
}

// route shares a request's facts among the queues, or refuses them all.
func (n *Node) route(ctx context.Context, bySource map[string][]storage.Record) (map[storage.Stream][]storage.Record, error) {
	if len(bySource) == 0 {
		return nil, nil
	}
	queues := map[storage.Stream][]storage.Record{}
	for source, records := range bySource {
		queue, err := n.router.Route(ctx, source, len(records))
		if err != nil {
			return nil, err
		}
		if queues[queue] != nil {
			records = append(queues[queue], records...)
		}
		queues[queue] = records
	}
	if err := n.admit(ctx); err != nil {
		return nil, err
	}
	return queues, nil
}
