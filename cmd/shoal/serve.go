package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"shoal/pipeline"
	"shoal/pipeline/cores"
	"shoal/pipeline/monitor"
	"shoal/pipeline/serve"
)

const (
	defaultListen = "127.0.0.1:8080"
	// shutdownGrace is how long requests under way get to finish.
	shutdownGrace = 10 * time.Second
)

func (a *app) serveCommand() *cobra.Command {
	var listen string
	var roleNames []string
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the pipeline, its HTTP API and the console",
		Long: `Run the pipeline, its HTTP API and the console, until SIGTERM or Ctrl-C.

The admin key is SHOAL_KEY. Without it, the first start makes one, in admin.key in the data folder.`,
		Example: `  shoal serve
  SHOAL_KEY=secret shoal serve --listen 0.0.0.0:8080
  shoal serve --config cluster.yaml --roles lookup`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			roles, err := pipeline.ParseRoles(roleNames)
			if err != nil {
				return usageError{err}
			}
			s, err := a.readSettings()
			if err != nil {
				return err
			}
			return a.serve(cmd.Context(), s, roles, func() (net.Listener, error) { return net.Listen("tcp", listen) }, nil)
		},
	}
	command.Flags().StringVar(&listen, "listen", defaultListen, "the `address` to listen on")
	command.Flags().StringSliceVar(&roleNames, "roles", nil, "run only these `roles`: ingest, segmenter, lookup, audience, archiver, scheduler")
	_ = command.RegisterFlagCompletionFunc("roles", cobra.FixedCompletions(pipeline.AllRoles.Names(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return command
}

// serve runs a server until ctx ends. If there is a companion, it runs beside the server, and its end is the server's.
func (a *app) serve(ctx context.Context, s *settings, roles pipeline.Roles, listen func() (net.Listener, error), companion func(context.Context, *client) error) (err error) {
	if err := checkMix(s, roles); err != nil {
		return err
	}
	certificate, err := s.openCertificate(a.log)
	if err != nil {
		return err
	}
	in, err := a.open(ctx, s, need{roles: roles}, true)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, in.close()) }()
	key, keySource := a.getenv("SHOAL_KEY"), "SHOAL_KEY"
	if key == "" {
		keySource = a.dataDir().path(keyFile)
		if key, err = a.dataDir().secret(keyFile); err != nil {
			return err
		}
	}
	api := serve.New(in.node, key)
	api.Proxies = s.proxies
	if err := api.Keys.Refresh(ctx); err != nil {
		return err
	}
	listener, err := listen()
	if err != nil {
		return err
	}
	url, fingerprint := "http://"+localAddress(listener), ""
	if certificate != nil {
		url, fingerprint = "https://"+localAddress(listener), certificate.fingerprint()
		listener = tls.NewListener(listener, certificate.config())
	}
	if in.lock != nil {
		withdraw, err := a.dataDir().announce(url, fingerprint)
		if err != nil {
			return errors.Join(err, listener.Close())
		}
		defer func() { _ = withdraw() }() // a file left behind is not locked, and so is ignored
	}

	cores.Reserve()
	server := &http.Server{
		Handler: api, ReadHeaderTimeout: serve.HeaderTimeout, IdleTimeout: serve.IdleTimeout,
		ErrorLog: slog.NewLogLogger(a.log.Handler(), slog.LevelWarn),
	}
	running, stop := context.WithCancelCause(ctx)
	var beside sync.WaitGroup
	beside.Go(func() { stop(server.Serve(api.Listener(listener))) })
	if !in.node.PrivateCatalog {
		beside.Go(func() { api.Keys.Watch(running, a.log) })
	}
	if in.claim != nil {
		beside.Go(func() { in.node.Monitor.Keep(running, a.log, "claim", monitor.Every(claimInterval, in.claim.renew)) })
	}
	if companion != nil {
		beside.Go(func() { stop(companion(running, &client{&http.Client{}, url, key})) })
	} else {
		a.log.Info("listening", "url", url, "address", listener.Addr(), "roles", roles.Names(), "key_in", keySource)
	}

	<-running.Done()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // which cancels the requests that are left
	}
	api.Close()
	beside.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(running)
}

// localAddress returns how this machine reaches a listener.
func localAddress(listener net.Listener) string {
	address := listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: address.Port}
	}
	return address.String()
}
