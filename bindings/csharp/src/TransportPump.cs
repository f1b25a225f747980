using System;
using System.Threading;

namespace Framelock
{
    /// <summary>
    /// The thread that keeps repeats, keepalives and the disconnect notice flowing over an <see cref="ITransport"/>.
    /// </summary>
    internal sealed class TransportPump
    {
        // The library gives a disconnect notice one second, but a manual clock might never get there.
        private const int GoodbyeLimitMs = 1500;

        // Bounded, so that a flood of arrivals cannot keep us from sending or stopping.
        private const int ArrivalsPerTurn = 256;

        // A transport cannot wake us, so this is the longest that an arrival waits.
        private static readonly TimeSpan ReceiveInterval = TimeSpan.FromMilliseconds(1);

        private readonly Session session;
        private readonly ITransport transport;
        private readonly Thread thread;
        private readonly byte[] buffer = new byte[Constants.MaxDatagramSize];
        private volatile bool stopping;
        private volatile Exception failure;

        internal TransportPump(Session session, ITransport transport)
        {
            this.session = session;
            this.transport = transport;
            thread = new Thread(Run) { Name = "framelock pump", IsBackground = true };
        }

        internal void Start() => thread.Start();

        internal void Stop()
        {
            stopping = true;
            if (thread.IsAlive && thread != Thread.CurrentThread) thread.Join();
        }

        internal void ThrowIfFailed()
        {
            if (failure != null)
                throw new FramelockException(Result.ErrorSystem, $"the transport failed, so the session must be disposed: {failure.Message}", failure);
        }

        private void Run()
        {
            try
            {
                while (!stopping) Turn();
                session.Leave();
                int began = Environment.TickCount;
                do Turn();
                while (session.State != SessionState.Ended && Environment.TickCount - began < GoodbyeLimitMs);
            }
            catch (Exception thrown)
            {
                // An exception that escaped this thread would end the process.
                failure = thrown;
            }
        }

        private void Turn()
        {
            session.WaitForDatagram(ReceiveInterval);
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
