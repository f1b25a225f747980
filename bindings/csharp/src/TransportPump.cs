using System;
using System.Threading;

namespace Framelock
{
    /// <summary>
    /// Keeps repeats, keepalives and the disconnect notice flowing over an <see cref="ITransport"/>: from a thread,
    /// or in a browser from the game's polls.
    /// </summary>
    internal sealed class TransportPump
    {
        // Bounded, so that a flood of arrivals cannot keep us from sending or stopping.
        private const int ArrivalsPerTurn = 256;

        private readonly Session session;
        private readonly ITransport transport;
        private readonly byte[] buffer = new byte[Constants.MaxDatagramSize];
        private volatile Exception failure;

        internal TransportPump(Session session, ITransport transport)
        {
            this.session = session;
            this.transport = transport;
        }

#if UNITY_WEBGL && !UNITY_EDITOR
        // Kept, since a new delegate for every poll would be garbage.
        private Action turn;
        private bool stopped;

        internal void Start() => TryTo(Turn);

        // A page cannot wait, so the disconnect notice is sent only once.
        internal void Stop()
        {
            if (stopped) return;
            stopped = true;
            TryTo(session.Leave);
            TryTo(Turn);
        }

        internal void Poll()
        {
            TryTo(turn ??= Turn);
            ThrowIfFailed();
        }
#else
        // The library gives a disconnect notice one second, but a manual clock might never get there.
        private const int GoodbyeLimitMs = 1500;

        // A transport cannot wake us, so this is the longest that an arrival waits.
        private static readonly TimeSpan ReceiveInterval = TimeSpan.FromMilliseconds(1);

        private volatile Thread thread;
        private volatile bool stopping;

        internal void Start()
        {
            thread = new Thread(() => TryTo(Run)) { Name = "framelock pump", IsBackground = true };
            thread.Start();
        }

        internal void Stop()
        {
            stopping = true;
            if (thread != null && thread.IsAlive && thread != Thread.CurrentThread) thread.Join();
        }

        internal void Poll() => ThrowIfFailed();

        private void Run()
        {
            while (!stopping) WaitAndTurn();
            session.Leave();
            int began = Environment.TickCount;
            do WaitAndTurn();
            while (session.State != SessionState.Ended && Environment.TickCount - began < GoodbyeLimitMs);
        }

        private void WaitAndTurn()
        {
            session.WaitForDatagram(ReceiveInterval);
            Turn();
        }
#endif

        // An exception that escaped the thread would end the process, so a poll throws it instead.
        private void TryTo(Action work)
        {
            try
            {
                if (failure == null) work();
            }
            catch (Exception thrown)
            {
                failure = thrown;
            }
        }

        private void ThrowIfFailed()
        {
            if (failure != null)
                throw new FramelockException(Result.ErrorSystem, $"the transport failed, so the session must be disposed: {failure.Message}", failure);
        }

        private void Turn()
        {
            for (int count = 0; count < ArrivalsPerTurn && transport.TryReceive(buffer, out ulong from, out int size, out TimeSpan? age); count++)
            {
                if (age.HasValue) session.DeliverDatagram(from, buffer.AsSpan(0, size), age.Value);
                else session.DeliverDatagram(from, buffer.AsSpan(0, size));
            }
            while (session.TryTakeDatagram(buffer, out ulong to, out int size))
                transport.Send(to, buffer.AsSpan(0, size));
        }
    }
}
