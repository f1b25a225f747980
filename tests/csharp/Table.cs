using System;
using System.Collections.Generic;
using Framelock;

/// <summary>Any number of sessions in virtual time. Each one's route is its place in the order of adding.</summary>
internal sealed class Table : IDisposable
{
    private const int TurnMs = 2, LimitMs = 60_000;
    private readonly List<Session> sessions = new List<Session>();
    private readonly List<Session> unplugged = new List<Session>();
    private readonly byte[] buffer = new byte[Constants.MaxDatagramSize];
    private readonly Action turn;
    private long nowMs;

    /// <summary>The action runs every machine's game loop once.</summary>
    public Table(Action turn) => this.turn = turn;

    private TimeSpan Now => new TimeSpan(nowMs * TimeSpan.TicksPerMillisecond);

    public static void Configure(FramelockConfig config) =>
        (config.Transport, config.Clock, config.Pacing, config.FakeLagMs) = (TransportKind.External, ClockKind.Manual, Pacing.Tick, 10);

    /// <summary>Call it before the session dials, so that its timeouts start from the table's time.</summary>
    public void Add(Session session)
    {
        session.SetTime(Now);
        sessions.Add(session);
    }

    /// <summary>Loses all that the session sends from now on.</summary>
    public void Unplug(Session session) => unplugged.Add(session);

    public void Run(int ms)
    {
        for (long end = nowMs + ms; nowMs < end; nowMs += TurnMs)
        {
            foreach (Session session in sessions) session.SetTime(Now);
            turn();
            for (int from = 0; from < sessions.Count; from++)
            {
                if (unplugged.Contains(sessions[from])) continue;
                while (sessions[from].TryTakeDatagram(buffer, out ulong to, out int size))
                    sessions[(int)to].DeliverDatagram((ulong)from, buffer.AsSpan(0, size));
            }
        }
    }

    public void RunUntil(Func<bool> holds, string claim)
    {
        for (long began = nowMs; !holds(); Run(TurnMs)) Expect.That(nowMs - began < LimitMs, claim);
    }

    public void Dispose() => sessions.ForEach(session => session.Dispose());
}
