using System.Linq;
using Framelock;

internal static class HubTests
{
    public static void Run() => Expect.Pass(AHubWithNoSeatServesAGuestWithAll32);

    private static void AHubWithNoSeatServesAGuestWithAll32()
    {
        const int seats = Constants.MaxHubPlayers;
        Machine hub = new Machine(settings => settings.Topology = Topology.Hub), guest = new Machine(settings => settings.Topology = Topology.Hub);
        int sender = -1;
        guest.Runner.MessageReceived += (peer, _) => sender = peer;
        hub.Runner.MatchData = new byte[] { 4 };
        guest.Runner.LocalPlayerData[seats - 1] = new byte[] { 9 };
        hub.Runner.HostLobby<byte>(0, seats, localPlayers: 0);
        guest.Runner.JoinLobby<byte>(hub.Address, seats, localPlayers: seats);
        Machine.ExpectOneMatch(hub, guest);
        Expect.That(guest.Session.GetMatchData().SequenceEqual(hub.Runner.MatchData), "the hub gives the match's data");
        Expect.Equal(hub.Session.GetPlayerData(seats - 1).Single(), (byte)9);

        hub.Session.SendMessage(new byte[] { 1 });
        Engine.RunUntil(() => sender == Constants.HubPeer, "the hub's message arrives");
        hub.Runner.Close();
        Engine.RunUntil(() => guest.Ends.Contains(EndReason.HubLeft), "the match ends with its hub");
        Engine.UnloadScene();
    }
}
