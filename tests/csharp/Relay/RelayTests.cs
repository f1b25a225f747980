using Framelock;

internal static class RelayTests
{
    private static void Main() => Expect.Pass(APumpCarriesTheHandshakeTheMatchAndTheGoodbye);

    private static void APumpCarriesTheHandshakeTheMatchAndTheGoodbye()
    {
        using var relay = new Relay();
        using var host = new Player(0, NeverTimeOut);
        using var guest = new Player(1, NeverTimeOut);
        host.Session.StartPump(relay.TransportFor(0));
        guest.Session.StartPump(relay.TransportFor(1));
        Expect.Eventually(() => host.Session.GetStats().DatagramsReceived > 20, "datagrams flow while neither game ticks");

        bool BothPlayed(uint frames)
        {
            host.PlayUpTo(frames);
            guest.PlayUpTo(frames);
            return host.Frames == frames && guest.Frames == frames;
        }
        Expect.Eventually(() => BothPlayed(60), "the match is played");
        Expect.Equal(guest.Checksum, host.Checksum);

        guest.Dispose();
        FramelockEnd end = default;
        Expect.Eventually(() => HostHasEnded(), "the goodbye arrives");
        Expect.Equal(end.Reason, EndReason.Left);
        Expect.Equal(end.Peer, 1);

        bool HostHasEnded()
        {
            host.PlayUpTo(uint.MaxValue);
            return host.Session.TryGetEnd(out end);
        }
    }

    private static void NeverTimeOut(FramelockConfig config) => config.ConnectTimeoutMs = config.DisconnectTimeoutMs = 0;
}
