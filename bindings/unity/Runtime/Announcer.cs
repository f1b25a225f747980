using System;

namespace Framelock
{
    /// <summary>
    /// Raises the notifications that are not tied to a frame: events, messages, invites and search results.
    /// </summary>
    internal sealed class Announcer
    {
        private readonly FramelockRunner runner;
        private readonly Session session;
        private readonly byte[] message = new byte[Constants.MaxMessageSize];
        private Awaited awaited;
        private int gamesFound, gamesWanted;

        internal Announcer(FramelockRunner runner, Session session)
        {
            this.runner = runner;
            this.session = session;
        }

        // The library has no event for these, so they are polled.
        private enum Awaited { Nothing, Invite, Games }

        private bool IsOpen => runner.Session == session;

        internal void AwaitInvite() => awaited = Awaited.Invite;

        internal void AwaitGames(int limit)
        {
            awaited = Awaited.Games;
            gamesWanted = limit;
        }

        internal void Update()
        {
            session.PollRemoteInput();
            while (IsOpen && session.TryPollEvent(out FramelockEvent next)) runner.RaiseEventReceived(next);
            while (IsOpen && runner.TakesMessages && session.TryPollMessage(message, out int peer, out int size))
                runner.RaiseMessageReceived(peer, message.AsSpan(0, size));
            if (IsOpen && awaited == Awaited.Invite) AnnounceInvite();
            if (IsOpen && awaited == Awaited.Games) AnnounceGames();
        }

        private void AnnounceInvite()
        {
            string invite = session.GetInvite();
            if (invite == null) return;
            awaited = Awaited.Nothing;
            runner.RaiseInviteReady(invite);
        }

        private void AnnounceGames()
        {
            // Read this first, or the network thread could add a last listing after we have read the listings.
            bool isOver = !session.IsListingPending(gamesWanted - 1);
            while (IsOpen && gamesFound < gamesWanted && session.TryGetListing(gamesFound, out FramelockListing game))
            {
                gamesFound++;
                runner.RaiseGameFound(game);
            }
            if (!isOver || !IsOpen) return;
            awaited = Awaited.Nothing;
            runner.RaiseSearchEnded();
        }
    }
}
