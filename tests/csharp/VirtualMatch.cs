using System;
using Framelock;

/// <summary>Two players in virtual time.</summary>
internal sealed class VirtualMatch : IDisposable
{
    public readonly Player Host, Guest;
    private readonly byte[] buffer = new byte[Constants.MaxDatagramSize];

    public VirtualMatch(Action<FramelockConfig> host = null, Action<FramelockConfig> guest = null)
    {
        Host = new Player(0, config => Configure(config, host));
        Guest = new Player(1, config => Configure(config, guest));
        SetTime();
    }

    public long NowMs { get; private set; }

    public void Run(int ms, uint frames = uint.MaxValue)
    {
        for (long end = NowMs + ms; NowMs < end; EndMillisecond())
        {
            Host.PlayUpTo(frames);
            Guest.PlayUpTo(frames);
        }
    }

    /// <summary>Runs a loop of the caller's, once a millisecond for each player.</summary>
    public void Run(int ms, Action<Player> turn)
    {
        for (long end = NowMs + ms; NowMs < end; EndMillisecond())
        {
            turn(Host);
            turn(Guest);
        }
    }

    public void Dispose()
    {
        Host.Dispose();
        Guest.Dispose();
    }

    private void EndMillisecond()
    {
        while (Host.Session.TryTakeDatagram(buffer, out _, out int size))
            Guest.Session.DeliverDatagram(0, buffer.AsSpan(0, size));
        while (Guest.Session.TryTakeDatagram(buffer, out _, out int size))
            Host.Session.DeliverDatagram(1, buffer.AsSpan(0, size), TimeSpan.Zero);
        NowMs++;
        SetTime();
    }

    private void SetTime()
    {
        Host.Session.SetTime(new TimeSpan(NowMs * TimeSpan.TicksPerMillisecond));
        Guest.Session.SetTime(new TimeSpan(NowMs * TimeSpan.TicksPerMillisecond));
    }

    private static void Configure(FramelockConfig config, Action<FramelockConfig> adjust)
    {
        config.Clock = ClockKind.Manual;
        config.FakeLagMs = 50;
        adjust?.Invoke(config);
    }
}
