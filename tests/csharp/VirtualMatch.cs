using System;
using Framelock;

/// <summary>Two players in virtual time.</summary>
internal sealed class VirtualMatch : IDisposable
{
    public readonly Player Host, Guest;
    private readonly byte[] buffer = new byte[Constants.MaxDatagramSize];
    private long nowMs;

    public VirtualMatch(Action<FramelockConfig> host = null, Action<FramelockConfig> guest = null)
    {
        Host = new Player(0, config => Configure(config, host));
        Guest = new Player(1, config => Configure(config, guest));
    }

    public void Run(int ms, uint frames = uint.MaxValue)
    {
        for (long end = nowMs + ms; nowMs < end; nowMs++)
        {
            Host.Session.SetTime(new TimeSpan(nowMs * TimeSpan.TicksPerMillisecond));
            Guest.Session.SetTime(new TimeSpan(nowMs * TimeSpan.TicksPerMillisecond));
            Host.PlayUpTo(frames);
            Guest.PlayUpTo(frames);
            while (Host.Session.TryTakeDatagram(buffer, out _, out int size))
                Guest.Session.DeliverDatagram(0, buffer.AsSpan(0, size));
            while (Guest.Session.TryTakeDatagram(buffer, out _, out int size))
                Host.Session.DeliverDatagram(1, buffer.AsSpan(0, size), TimeSpan.Zero);
        }
    }

    public void Dispose()
    {
        Host.Dispose();
        Guest.Dispose();
    }

    private static void Configure(FramelockConfig config, Action<FramelockConfig> adjust)
    {
        config.Clock = ClockKind.Manual;
        config.FakeLagMs = 50;
        adjust?.Invoke(config);
    }
}
