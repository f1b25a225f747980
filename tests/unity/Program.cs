using Framelock;

internal static class Program
{
    /// <summary>The address of a `framelock serve` on loopback.</summary>
    public static string Server { get; private set; }

    /// <summary>Takes "all SERVER", "project SERVER" for what depends on a project's settings, or "lan".</summary>
    private static void Main(string[] args)
    {
        Engine.LoadEditor();
        // A slow machine must not look like a lost peer.
        Engine.ConfigureAll(config => (config.ConnectTimeoutMs, config.DisconnectTimeoutMs) = (0, 0));
        if (args[0] == "lan")
        {
            // These broadcast, so they are run in a network namespace of their own.
            MeetingTests.RunOnALan();
            SampleTests.RunOnALan();
            return;
        }
        Server = args[1];
        Engine.ConfigureAll(KeepToLoopback);
        SampleTests.Run();
        BuildTests.Run();
        WebTests.Run();
        if (args[0] == "project") return;
        RunnerTests.Run();
        MatchTests.Run();
        TempoTests.Run();
        PredictionTests.Run();
        HubTests.Run();
        MeetingTests.Run();
        PublicPlayTests.Run();
        ComingBackTests.Run();
    }

    private static void KeepToLoopback(FramelockConfig config)
    {
        if (config.Transport == TransportKind.Udp) config.BindAddress = "127.0.0.1" + (config.BindAddress ?? ":0");
        config.LanPort = 0;
    }
}
