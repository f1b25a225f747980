using System;
using System.Collections.Concurrent;
using Framelock;

/// <summary>A transport whose routes are places in an array of inboxes.</summary>
internal sealed class Mailbox : ITransport
{
    public ConcurrentQueue<(ulong, byte[])>[] Inboxes;
    public ulong Route;

    public Action Sending { get; set; }

    public void Send(ulong route, ReadOnlySpan<byte> datagram)
    {
        Sending?.Invoke();
        Inboxes[route].Enqueue((Route, datagram.ToArray()));
    }

    public bool TryReceive(Span<byte> buffer, out ulong route, out int size, out TimeSpan? age)
    {
        age = null;
        bool arrived = Inboxes[Route].TryDequeue(out (ulong From, byte[] Bytes) datagram);
        (route, size) = (datagram.From, arrived ? datagram.Bytes.Length : 0);
        datagram.Bytes.CopyTo(buffer);
        return arrived;
    }
}
