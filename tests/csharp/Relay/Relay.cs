using System;
using System.Net;
using System.Net.Sockets;
using System.Threading;
using Framelock;

/// <summary>
/// A UDP relay on loopback that loses every seventh datagram. The first byte of each names the
/// recipient on the way in, and the sender on the way out.
/// </summary>
internal sealed class Relay : IDisposable
{
    private readonly Socket socket = Bind();
    private readonly Socket[] clients = { Bind(), Bind() };
    private readonly Thread thread;
    private volatile bool stopping;

    public Relay()
    {
        thread = new Thread(Forward) { IsBackground = true };
        thread.Start();
    }

    public ITransport TransportFor(int route) => new Client(clients[route], socket.LocalEndPoint);

    public void Dispose()
    {
        stopping = true;
        thread.Join();
        socket.Dispose();
        foreach (Socket client in clients) client.Dispose();
    }

    private static Socket Bind()
    {
        var socket = new Socket(AddressFamily.InterNetwork, SocketType.Dgram, ProtocolType.Udp);
        socket.Bind(new IPEndPoint(IPAddress.Loopback, 0));
        return socket;
    }

    private void Forward()
    {
        var packet = new byte[Constants.MaxDatagramSize + 1];
        for (int count = 0; !stopping;)
        {
            if (!socket.Poll(10_000, SelectMode.SelectRead)) continue;
            EndPoint from = new IPEndPoint(IPAddress.Loopback, 0);
            int size = socket.ReceiveFrom(packet, ref from);
            EndPoint to = clients[packet[0]].LocalEndPoint;
            packet[0] = (byte)Array.FindIndex(clients, client => client.LocalEndPoint.Equals(from));
            if (++count % 7 != 0) socket.SendTo(packet, size, SocketFlags.None, to);
        }
    }

    private sealed class Client : ITransport
    {
        private readonly Socket socket;
        private readonly EndPoint relay;
        private readonly byte[] packet = new byte[Constants.MaxDatagramSize + 1];

        public Client(Socket socket, EndPoint relay) => (this.socket, this.relay) = (socket, relay);

        public void Send(ulong route, ReadOnlySpan<byte> datagram)
        {
            packet[0] = (byte)route;
            datagram.CopyTo(packet.AsSpan(1));
            socket.SendTo(packet, datagram.Length + 1, SocketFlags.None, relay);
        }

        public bool TryReceive(Span<byte> buffer, out ulong route, out int size, out TimeSpan? age)
        {
            age = null;
            (route, size) = (0, 0);
            if (socket.Available == 0) return false;
            size = socket.Receive(packet) - 1;
            route = packet[0];
            packet.AsSpan(1, size).CopyTo(buffer);
            return true;
        }
    }
}
